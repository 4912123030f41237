pub fn change(paid: u8, total: u8) -> u8 {
    paid.saturating_sub(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_payment_leaves_nothing() {
        assert_eq!(change(7, 7), 0);
    }
}

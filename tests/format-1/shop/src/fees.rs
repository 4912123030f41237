pub fn pays_postage(total: u8) -> bool {
    total < 50
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_orders_pay() {
        assert!(pays_postage(10));
    }
}

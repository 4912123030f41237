//! Turns payment requests into charges.

/// One request to charge an order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub order: u32,
    /// Seconds since the Unix epoch.
    pub at: u64,
}

/// The requests to charge, in their order. `requests` must be sorted by time.
pub fn charges(requests: &[Request]) -> Vec<Request> {
    requests.to_vec()
}

pub mod change;
pub mod fees;

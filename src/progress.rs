//! How long work tells its caller where it stands.

/// Every method does nothing by default, and `()` is a silent observer.
pub trait Progress: Sync {
    /// Something slow begins, such as an installation.
    fn step(&self, _what: &str) {}
    /// This many more kernels are to be assembled.
    fn expect(&self, _kernels: u64) {}
    /// This many more have their figures.
    fn advance(&self, _kernels: u64) {}
    fn finish(&self) {}
}

impl Progress for () {}

//! Every argument and result of HSA travels as one 64-bit word. These turn values into words and back.

pub fn succeeded(status: u64) -> bool {
    status as u32 == 0
}

/// An address as a word.
pub fn word<T>(place: &mut T) -> u64 {
    std::ptr::from_mut(place) as u64
}

/// The value that `get` writes to the address that it is given, unless it fails.
pub fn query<T: Default>(get: impl FnOnce(u64) -> u64) -> Option<T> {
    let mut value = T::default();
    succeeded(get(word(&mut value))).then_some(value)
}

/// The handles that `iterate` passes to the callback and data that it is given. Each is the last
/// argument before the data, of `ARITY` in all.
pub fn collect<const ARITY: usize>(iterate: impl FnOnce(u64, u64) -> u64) -> Vec<u64> {
    // Surplus arguments are whatever their registers hold.
    unsafe extern "C" fn add<const ARITY: usize>(a: u64, b: u64, c: u64, d: u64) -> u32 {
        let arguments = [a, b, c, d];
        // SAFETY: the data is the vector below.
        unsafe { (*(arguments[ARITY - 1] as *mut Vec<u64>)).push(arguments[ARITY - 2]) };
        0
    }
    let mut handles = Vec::new();
    iterate(add::<ARITY> as *const () as u64, word(&mut handles));
    handles
}

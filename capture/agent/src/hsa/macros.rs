//! Declaring hooks, and passing their calls on.

/// Declares hooks, and a function `hooks` that lists them. Each is named as the function that it
/// replaces, takes and returns words, and is called only within that function's contract.
macro_rules! hooks {
    ($(fn $name:ident($($argument:ident),*) $body:block)*) => {
        pub fn hooks() -> Vec<($crate::runtime::Id, usize)> {
            $(unsafe extern "C-unwind" fn $name($($argument: u64),*) -> u64 $body)*
            vec![$(($crate::runtime::Id::$name, $name as *const () as usize)),*]
        }
    };
}

/// Calls the runtime's own function with a hook's arguments.
macro_rules! forward {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the hook's caller has kept the function's contract.
        unsafe { $crate::runtime::original::$name($($argument),*) }
    };
}

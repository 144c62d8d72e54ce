#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| floatmill_fuzz::expressions(text));

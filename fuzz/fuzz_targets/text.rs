#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| floatmill_fuzz::text(input));

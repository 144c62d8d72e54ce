mod frames;

use std::io::Write;

use super::input::INPUT_BYTES;
use super::*;

fn compressed(codec: &str, text: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    match codec {
        "gzip" => {
            let mut encoder = flate2::read::GzEncoder::new(text, flate2::Compression::fast());
            encoder.read_to_end(&mut packed).unwrap();
        }
        "bzip2" => {
            let mut encoder = bzip2::read::BzEncoder::new(text, bzip2::Compression::fast());
            encoder.read_to_end(&mut packed).unwrap();
        }
        "xz" => {
            let options = lzma_rust2::XzOptions::with_preset(0);
            let mut encoder = lzma_rust2::XzWriter::new(&mut packed, options).unwrap();
            encoder.write_all(text).unwrap();
            encoder.finish().unwrap();
        }
        _ => packed = long_zstd(text, 17),
    }
    packed
}

/// A frame that does not state its size, as from a pipe.
fn long_zstd(text: &[u8], window_log: u32) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

const CODECS: [&str; 4] = ["gzip", "zstd", "bzip2", "xz"];

fn numbers(count: u32) -> Vec<u8> {
    (0..count).flat_map(|number| format!("{}\n", number * 7919 % 10_007).into_bytes()).collect()
}

fn decoded_within(packed: &[u8], limit: WindowLimit) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    Decompressed::new(codec_of(packed).unwrap(), packed, limit).read_to_end(&mut text)?;
    Ok(text)
}

fn decoded(packed: &[u8]) -> io::Result<Vec<u8>> {
    decoded_within(packed, WindowLimit::default())
}

#[test]
fn streams_may_follow_each_other_and_be_padded_with_zeros() {
    let text = numbers(3000);
    for codec in CODECS {
        let (stream, empty) = (compressed(codec, &text), compressed(codec, b""));
        assert_eq!(codec_of(&empty).unwrap().name(), codec);
        // The longer paddings put the next header across the end of the input buffer.
        let to_end = INPUT_BYTES - stream.len();
        for zeros in [0, 1, 512, to_end - 3, to_end, 3 * INPUT_BYTES] {
            let padding = vec![0; zeros];
            let packed = [&stream[..], &padding, &empty, &stream, &padding].concat();
            assert!(decoded(&packed).unwrap() == text.repeat(2), "{codec}, {zeros} zeros");
        }
    }
}

#[test]
fn a_reader_may_take_one_byte_at_a_time() {
    let text = numbers(300);
    for codec in CODECS {
        let packed = compressed(codec, &text).repeat(2);
        let limit = WindowLimit::default();
        let mut reader = Decompressed::new(codec_of(&packed).unwrap(), &packed[..], limit);
        let (mut byte, mut found) = ([0], Vec::new());
        while reader.read(&mut byte).unwrap() == 1 {
            found.extend(byte);
        }
        assert_eq!(found, text.repeat(2), "{codec}");
    }
}

#[test]
fn a_stream_that_is_cut_or_followed_by_other_bytes_fails() {
    for codec in CODECS {
        let packed = compressed(codec, &numbers(100));
        for kept in 10..packed.len() {
            let fault = decoded(&packed[..kept]).unwrap_err().to_string();
            assert_eq!(fault, format!("damaged: its {codec} data ends early"), "{kept} bytes");
        }
        let fault = decoded(&[&packed[..], b"\0\0 1 2\n"].concat()).unwrap_err();
        assert!(fault.to_string().ends_with("is followed by something else"), "{fault}");
    }
}

#[test]
fn a_changed_bit_fails_or_changes_nothing() {
    let (text, mut rng) = (numbers(200), fastrand::Rng::with_seed(1));
    for codec in CODECS {
        let packed = compressed(codec, &text);
        for at in 10..packed.len() {
            let mut changed = packed.clone();
            changed[at] ^= 1 << rng.u32(..8);
            assert!(!decoded(&changed).is_ok_and(|found| found != text), "{codec}, byte {at}");
        }
    }
}

#[test]
fn every_kind_of_skippable_frame_is_passed_over() {
    let frame = compressed("zstd", b"1\n");
    for mark in 0x50..=0x5f {
        let skippable = [mark, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, b'9', b'\n'];
        let packed = [&skippable[..], &frame, &skippable, &frame, &skippable].concat();
        assert_eq!(decoded(&packed).unwrap(), b"1\n1\n");
    }
}

#[test]
fn a_window_counts_only_as_far_as_it_is_filled() {
    let limit = WindowLimit { filled: 1 << 20, ..WindowLimit::default() };
    assert_eq!(decoded_within(&long_zstd(b"1\n", 30), limit).unwrap(), b"1\n");
    let text = vec![b'1'; 3 << 20];
    assert!(decoded_within(&long_zstd(&text, 20), limit).unwrap() == text);
    let fault = decoded_within(&long_zstd(&text, 21), limit).unwrap_err();
    assert_eq!(fault.to_string(), "its zstd window takes 2 MiB");
}

#[test]
fn an_xz_window_is_its_dictionary() {
    let mut options = lzma_rust2::XzOptions::with_preset(0);
    options.lzma_options.dict_size = 16 << 20;
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    encoder.write_all(b"1\n2\n").unwrap();
    let packed = encoder.finish().unwrap();
    let mut decoder = Xz.decoder(&packed, None).unwrap();
    decoder.step(&packed, &mut [0]).unwrap();
    assert_eq!(decoder.window_bytes(), 16 << 20);
}

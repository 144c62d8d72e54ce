//! Makes a column chunk of an encoded column: its compressed pages, and what the footer says of them.

use bytes::Bytes;
use parquet::basic::{Compression as Codec, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::columns::EncodedColumn;
use crate::spec::Compression;

pub(super) struct OwnChunk {
    pub pages: Bytes,
    pub summary: ColumnCloseResult,
}

pub(super) fn codec(compression: Compression) -> Codec {
    match compression {
        Compression::None => Codec::UNCOMPRESSED,
        Compression::Snappy => Codec::SNAPPY,
        Compression::Zstd => Codec::ZSTD(ZstdLevel::default()),
    }
}

fn compressed(page: Vec<u8>, compression: Compression) -> Result<Bytes> {
    Ok(Bytes::from(match compression {
        Compression::None => page,
        Compression::Snappy => snap::raw::Encoder::new().compress_vec(&page)?,
        Compression::Zstd => zstd::bulk::compress(&page, ZstdLevel::default().compression_level())?,
    }))
}

impl OwnChunk {
    pub fn new(
        column: ColumnDescPtr,
        encoded: EncodedColumn,
        compression: Compression,
    ) -> Result<Self> {
        let EncodedColumn { rows, dictionary, data, statistics } = encoded;
        let mut sink = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut sink);
        let (mut encoding, mut dictionary_offset, mut full_bytes) = (Encoding::PLAIN, None, 0);
        if let Some((values, count)) = dictionary {
            let (length, buf) = (values.len(), compressed(values, compression)?);
            let page =
                Page::DictionaryPage { buf, num_values: count as u32, encoding, is_sorted: false };
            full_bytes = writer.write_page(CompressedPage::new(page, length))?.uncompressed_size;
            (encoding, dictionary_offset) = (Encoding::RLE_DICTIONARY, Some(0));
        }
        let length = data.len();
        let page = Page::DataPage {
            buf: compressed(data, compression)?,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let data_page = writer.write_page(CompressedPage::new(page, length))?;
        let pages = Bytes::from(sink.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(codec(compression))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(rows as i64)
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size((full_bytes + data_page.uncompressed_size) as i64)
            .set_dictionary_page_offset(dictionary_offset)
            .set_data_page_offset(data_page.offset as i64)
            .set_statistics(statistics)
            .build()?;
        let summary = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(Self { pages, summary })
    }
}

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

const BUFFER_BYTES: usize = 128 << 10;

/// Opens a file as UTF-8 text: see [`decode`].
pub fn open(path: impl AsRef<Path>) -> io::Result<impl BufRead + Send + 'static> {
    decode(File::open(path)?)
}

/// Gives a stream as UTF-8 text, whether it is plain, zstd or gzip, and with or without a
/// byte-order mark, which may say UTF-16.
pub fn decode<R: Read + Send + 'static>(
    mut stream: R,
) -> io::Result<impl BufRead + Send + 'static> {
    let mut magic = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = io::Cursor::new(magic.clone()).chain(stream);
    let plain: Box<dyn Read + Send> = match magic[..] {
        // The second is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(zstd::Decoder::new(whole)?)
        }
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
        _ => Box::new(whole),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);
    Ok(BufReader::with_capacity(BUFFER_BYTES, text))
}

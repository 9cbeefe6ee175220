use std::{
    fs::File,
    io::{self, BufRead, Read},
    num::NonZero,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
        mpsc::{SyncSender, sync_channel},
    },
    thread,
};

use serde::de::IgnoredAny;

use super::{Receipts, decode, spider};
use crate::{Batch, Batches, Error, Reader, Trace, read_struct_logs};

/// Files, folders and standard input, read as one stream of transactions on all cores.
///
/// A folder gives its `.json`, `.jsonl` and `.ndjson` files at any depth, plain or compressed, in
/// the order of their names; or the CSV files of BlockchainSpider. `-` is standard input.
/// An empty file is an error if it is named, and not if it is found in a folder.
///
/// ```no_run
/// let mut frames = 0;
/// txguard_trace::files::Inputs::new(["traces"]).process(
///     |count: &mut usize, trace| *count += trace.map_or(0, |trace| trace.frames().len()),
///     |count| Ok::<_, std::io::Error>(frames += count),
/// )?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Inputs {
    paths: Vec<PathBuf>,
    /// How records are read.
    pub reader: Reader,
    /// How many threads parse and process; as many as there are cores by default.
    pub threads: NonZero<usize>,
    /// The chain of the transactions that do not name theirs.
    pub chain_id: Option<u64>,
    /// Receipts for the traces that lack their logs.
    pub receipts: Receipts,
    bytes_read: Arc<AtomicU64>,
}

enum Work {
    Batch(Arc<Path>, Batch),
    Ready(Vec<Result<Trace, Error>>),
}

impl Work {
    fn failure(error: Error) -> Self {
        Self::Ready(vec![Err(error)])
    }

    fn for_each(self, take: impl FnMut(Result<Trace, Error>)) {
        match self {
            Self::Batch(path, batch) => batch
                .traces()
                .map(|trace| trace.map_err(|error| error.in_file(&*path)))
                .for_each(take),
            Self::Ready(traces) => traces.into_iter().for_each(take),
        }
    }
}

impl Inputs {
    /// Inputs that will be read in this order.
    pub fn new(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        let threads = thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            reader: Reader::default(),
            threads,
            chain_id: None,
            receipts: Receipts::default(),
            bytes_read: Arc::default(),
        }
    }

    /// The files that will be read, and the folders that are BlockchainSpider's.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().flat_map(|path| sources(path)).flatten()
    }

    /// The size of all the files as they are stored, unless one is a stream.
    pub fn size(&self) -> Option<u64> {
        let size = |path: PathBuf| {
            path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
        };
        self.files().map(size).sum()
    }

    /// How much of that has been read, for showing progress.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Folds runs of transactions into accumulators on worker threads, and hands these to `sink`
    /// on this thread in input order. Whatever cannot be read reaches `fold` as an
    /// [`Error::File`]. It stops at `sink`'s first error, and holds only a few batches at a time.
    pub fn process<A: Default + Send, E>(
        &self,
        fold: impl Fn(&mut A, Result<Trace, Error>) + Sync,
        mut sink: impl FnMut(A) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = self.threads.get().min(256);
        let (queue, jobs) = sync_channel::<(Work, SyncSender<A>)>(2 * threads);
        let (promise, results) = sync_channel(2 * threads);
        let jobs = Mutex::new(jobs);
        thread::scope(|scope| {
            scope.spawn(move || {
                self.read_paired(|work| {
                    let (answer, result) = sync_channel(1);
                    promise.send(result).ok().and_then(|()| queue.send((work, answer)).ok())
                })
            });
            for _ in 0..threads {
                scope.spawn(|| {
                    while let Some((work, answer)) =
                        jobs.lock().ok().and_then(|jobs| jobs.recv().ok())
                    {
                        let mut folded = A::default();
                        work.for_each(|trace| {
                            fold(&mut folded, trace.and_then(|trace| self.complete(trace)))
                        });
                        // Nobody listens once `sink` has failed.
                        answer.send(folded).ok();
                    }
                });
            }
            results.into_iter().map_while(|result| result.recv().ok()).try_for_each(&mut sink)
        })
    }

    fn complete(&self, mut trace: Trace) -> Result<Trace, Error> {
        trace.tx.chain_id = trace.tx.chain_id.or(self.chain_id);
        self.receipts.join(&mut trace).map(|()| trace)
    }

    /// [`read`](Self::read), but with a lone receipt the first trace waits until it is known
    /// whether that is alone too.
    fn read_paired(&self, mut send: impl FnMut(Work) -> Option<()>) -> Option<()> {
        let Some(receipt) = self.receipts.lone() else { return self.read(send) };
        let mut held = Some(Vec::new());
        self.read(|work| {
            let Some(traces) = &mut held else { return send(work) };
            work.for_each(|trace| traces.push(trace));
            held.take_if(|all| all.len() > 1).map_or(Some(()), |all| send(Work::Ready(all)))
        })?;
        let mut traces = held?;
        traces.iter_mut().flatten().for_each(|trace| trace.pair_with(receipt));
        send(Work::Ready(traces))
    }

    /// Sends all the work, until `send` returns `None`.
    fn read(&self, mut send: impl FnMut(Work) -> Option<()>) -> Option<()> {
        for root in &self.paths {
            for source in sources(root) {
                match source {
                    Err(error) => send(Work::failure(error)),
                    Ok(folder) if folder.is_dir() => send(
                        spider::read(&folder, self.reader.limits)
                            .map_or_else(Work::failure, Work::Ready),
                    ),
                    Ok(path) => self.read_file(&path, path == *root, &mut send),
                }?;
            }
        }
        Some(())
    }

    fn read_file(
        &self,
        path: &Path,
        is_named: bool,
        mut send: impl FnMut(Work) -> Option<()>,
    ) -> Option<()> {
        let failure = |error: Error| Work::failure(error.in_file(path));
        match self.open(path) {
            Err(error) => send(failure(error.into())),
            // One transaction's can pass a gigabyte, so they are not cut into records.
            Ok((text, true)) => {
                let traces = read_struct_logs(text, &[], self.reader.limits).into_iter();
                let located = traces.map(|trace| trace.map_err(|error| error.in_file(path)));
                send(Work::Ready(located.collect()))
            }
            Ok((text, false)) => {
                let (shared, mut is_empty) = (Arc::<Path>::from(path), true);
                for batch in Batches::new(text, self.reader) {
                    is_empty &= batch.as_ref().is_ok_and(Batch::is_blank);
                    send(batch.map_or_else(failure, |batch| Work::Batch(shared.clone(), batch)))?;
                }
                if is_empty && is_named { send(failure(Error::Empty)) } else { Some(()) }
            }
        }
    }

    /// Returns a file's text, and whether it starts with struct logs.
    fn open(&self, path: &Path) -> io::Result<(impl BufRead + use<>, bool)> {
        let stream: Box<dyn Read + Send> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut text = decode(Counted(stream, self.bytes_read.clone()))?;
        let (mut head, mut start) = (text.by_ref().take(8192), Vec::new());
        if path.is_file() {
            head.read_to_end(&mut start)?;
        }
        // A live pipe may have no more than one value to give for now.
        let goes_on = |text: &[u8]| {
            serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
        };
        while head.read_until(b'\n', &mut start)? > 0 && goes_on(&start) {}
        let find = |key: &str| memchr::memmem::find(&start, key.as_bytes());
        let is_struct_logs = find("\"structLogs\"")
            .is_some_and(|at| find("\"type\"").is_none_or(|other| at < other));
        Ok((io::Cursor::new(start).chain(text), is_struct_logs))
    }
}

/// The files under a path, and the folders that are BlockchainSpider's.
fn sources(root: &Path) -> Vec<Result<PathBuf, Error>> {
    if !root.is_dir() {
        return vec![Ok(root.into())];
    }
    let holds_traces = |path: &Path| {
        let name = path.to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".zst").trim_end_matches(".gz");
        if path.is_dir() {
            path.join(spider::TRANSACTIONS).exists()
        } else {
            [".json", ".jsonl", ".ndjson"].iter().any(|end| name.ends_with(end))
        }
    };
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walkdir::WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(visible);
    let paths = entries.map(|entry| {
        entry
            .map(walkdir::DirEntry::into_path)
            .map_err(|error| Error::Io(error.into()).in_file(root))
    });
    let mut found: Vec<_> =
        paths.filter(|path| path.as_ref().map_or(true, |path| holds_traces(path))).collect();
    if found.is_empty() {
        found
            .push(Err(Error::Io(io::Error::other("the folder holds no .json or .jsonl file"))
                .in_file(root)));
    }
    found
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

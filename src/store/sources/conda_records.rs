//! The records of a conda channel.

use std::fmt::Display;
use std::io;

use indicatif::ProgressBar;
use itertools::Itertools;
use rattler_conda_types::{Channel, ChannelConfig, PackageName, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_repodata_gateway::sparse::{PackageFormatSelection, SparseRepoData};
use tokio::runtime::Handle;

use super::Mirror;
use crate::base::env::CONDA_MIRROR;
use crate::base::error::{Error, Result};
use crate::catalog::row::CONDA_FORGE;
use crate::store::disk;
use crate::store::download::{DownloadFailure, Expected};

const FORMATS: PackageFormatSelection = PackageFormatSelection::PreferConda;
const MOST_INDEX_BYTES: u64 = 4 << 30;

pub enum Records {
    /// conda-forge itself, whose whole index is large: the gateway fetches it by shards, and keeps them.
    Sharded { gateway: Gateway, channel: Box<Channel>, subdirs: [Subdir; 2], runtime: Handle },
    /// A mirror's. The gateway would write the address, which may hold credentials, into its cache.
    Whole(Vec<SparseRepoData>),
}

impl Records {
    pub fn open(mirror: &Mirror) -> Result<Self> {
        let fetcher = mirror.fetcher;
        let subdirs = [fetcher.settings.package_names()?.conda_subdir, "noarch"];
        let bar = fetcher.progress.step("Reading the index of conda-forge", None);

        let channel = conda_forge();
        if channel.base_url.as_str() == mirror.address.join("").with_credentials().as_str() {
            let cache = fetcher.store.downloads().join("index");
            let explain =
                |failure: DownloadFailure| failure.explain(mirror.address, &cache, Some(CONDA_MIRROR));
            let (runtime, client) = fetcher.downloader.client().map_err(explain)?;
            return Ok(Self::Sharded {
                gateway: Gateway::builder().with_client(client.clone()).with_cache_dir(&cache).finish(),
                channel: Box::new(channel),
                subdirs: subdirs.map(|name| name.parse().expect("the catalog names conda's subdirs")),
                runtime: runtime.handle().clone(),
            });
        }

        let subdirs: Vec<_> =
            subdirs.iter().map(|subdir| fetch_subdir(mirror, subdir, &bar)).flatten_ok().try_collect()?;
        if subdirs.is_empty() {
            return Err(Error::new(format!("`{}` has no index of conda packages", mirror.address)).help(
                format!("set `{CONDA_MIRROR}` to the channel: the folder that holds `linux-64` and `noarch`"),
            ));
        }
        Ok(Self::Whole(subdirs))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        match self {
            Self::Sharded { gateway, channel, subdirs, runtime } => {
                let query = gateway.names([*channel.clone()], *subdirs);
                let names = runtime.block_on(query.execute()).map_err(unreadable)?;
                Ok(names.iter().map(|name| name.as_normalized().to_owned()).collect())
            }
            Self::Whole(subdirs) => Ok(subdirs
                .iter()
                .flat_map(|subdir| subdir.package_names(FORMATS))
                .map(str::to_owned)
                .collect()),
        }
    }

    /// Every build of the packages and, if `recursive`, of all that those may depend on.
    pub fn of(&self, names: &[PackageName], recursive: bool) -> Result<Vec<RepoDataRecord>> {
        match self {
            Self::Sharded { gateway, channel, subdirs, runtime } => {
                let query = gateway.query([*channel.clone()], *subdirs, names.to_vec()).recursive(recursive);
                let found = runtime.block_on(query.execute()).map_err(unreadable)?;
                Ok(found.iter().flatten().cloned().collect())
            }
            Self::Whole(subdirs) if recursive => {
                let found = SparseRepoData::load_records_recursive(subdirs, names.to_vec(), None, FORMATS);
                Ok(found.map_err(unreadable)?.concat())
            }
            Self::Whole(subdirs) => {
                let lists = subdirs
                    .iter()
                    .cartesian_product(names)
                    .map(|(subdir, name)| subdir.load_records(name, FORMATS));
                lists.flatten_ok().try_collect().map_err(unreadable)
            }
        }
    }
}

/// The channel at its own address.
pub fn conda_forge() -> Channel {
    Channel::from_name(CONDA_FORGE, &ChannelConfig::default_with_root_dir("/".into()))
}

fn fetch_subdir(mirror: &Mirror, subdir: &str, bar: &ProgressBar) -> Result<Option<SparseRepoData>> {
    let fetcher = mirror.fetcher;
    let folder = fetcher.store.downloads();
    let expected = Expected { most_bytes: MOST_INDEX_BYTES, sha256: None };
    for name in ["repodata.json.zst", "repodata.json"] {
        let Some(mut file) = mirror.fetch(&format!("{subdir}/{name}"), expected, bar)? else { continue };
        if name.ends_with(".zst") {
            let mut plain = fetcher.store.scratch_file()?;
            let decoded = zstd::Decoder::new(file.as_file())
                .and_then(|decoder| io::copy(&mut io::Read::take(decoder, MOST_INDEX_BYTES), &mut plain));
            decoded.map_err(|cause| {
                if disk::is_full(&cause) { disk::unwritable(&folder, cause) } else { unreadable(cause) }
            })?;
            file = plain;
        }
        // The channel only labels the records, and the mirror's address would put credentials in them.
        return SparseRepoData::from_file(conda_forge(), subdir, file.path(), None)
            .map(Some)
            .map_err(unreadable);
    }
    Ok(None)
}

fn unreadable(cause: impl Display) -> Error {
    Error::new(format!("cannot read the index of conda-forge: {cause}"))
        .help(format!("try again, or name another mirror in `{CONDA_MIRROR}`"))
}

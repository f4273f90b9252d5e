//! Where the cache is, and how large it may grow.

use std::path::PathBuf;

use crate::base::config::{self, Config};
use crate::base::env;
use crate::base::error::{Error, IoContext, Result};

const DEFAULT_SIZE: &str = "20G";

pub struct CacheSettings {
    pub folder: PathBuf,
    /// In bytes.
    pub limit: u64,
}

impl CacheSettings {
    /// Nothing, where no folder is set and the user has no home.
    pub fn read() -> Result<Option<Self>> {
        let config = Config::read()?;
        let size = config.text(config::CACHE_SIZE).unwrap_or_else(|| DEFAULT_SIZE.to_owned());
        let limit = bytes(&size).ok_or_else(|| {
            Error::new(format!("{} is not a size: `{size}`", config::CACHE_SIZE))
                .help("write a number with `K`, `M`, `G` or `T`, as in `20G`")
        })?;

        let by_default = || Some(env::cache_dir()?.join("hipgen-compiles"));
        let Some(folder) = config.path(config::CACHE_DIR).or_else(by_default) else { return Ok(None) };
        Ok(Some(Self { folder: std::path::absolute(&folder).cannot("find", &folder)?, limit }))
    }
}

/// `G` and `GB` are powers of ten, and `Gi` and `GiB` of two. A number alone is bytes.
fn bytes(size: &str) -> Option<u64> {
    let size = size.trim().to_lowercase();
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let number: f64 = number.trim_end().parse().ok().filter(|number| *number >= 0.0)?;

    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000.0), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix)?;
    Some((number * f64::powi(base, power as i32)) as u64)
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn a_size_is_read_as_people_write_it() {
        let sizes = ["20G", "1.5 gb", "2MiB", "64k", "4096", "0"].map(bytes);
        assert_eq!(sizes, [20_000_000_000, 1_500_000_000, 2 << 20, 64_000, 4096, 0].map(Some));
        assert_eq!(["", "G", "-1G", "1,5G", "20 gigs", "inf", "1e3"].map(bytes), [None; 7]);
    }
}

//! Moves blobs to and from a server's storage.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};

use super::api::batch_update_blobs_request::Request as Upload;
use super::api::content_addressable_storage_client::ContentAddressableStorageClient as StorageClient;
use super::api::{BatchUpdateBlobsRequest, Digest, FindMissingBlobsRequest};
use super::blobs::{self, Blob};
use super::connection::{Connection, LARGEST_MESSAGE, RemoteFailure};

/// The most bytes in one message. gRPC's usual limit is 4 MiB.
pub const PART: i64 = 1 << 20;

/// What a blob adds to a message, beside its contents.
const OVERHEAD: i64 = 100;

impl Connection<'_> {
    /// The blobs that the server lacks, each once.
    pub fn missing<'b>(&self, blobs: &'b [Blob]) -> Result<Vec<&'b Blob>, RemoteFailure> {
        let mut client = StorageClient::new(self.channel.clone());
        let mut missing = HashSet::new();
        for part in blobs.chunks((PART / OVERHEAD) as usize) {
            let request = self.request(FindMissingBlobsRequest {
                instance_name: self.settings.instance.clone(),
                blob_digests: part.iter().map(|blob| blob.digest.clone()).collect(),
                ..FindMissingBlobsRequest::default()
            });
            missing.extend(self.ask(client.find_missing_blobs(request))??.missing_blob_digests);
        }
        Ok(blobs.iter().filter(|blob| missing.remove(&blob.digest)).collect())
    }

    pub fn upload(&self, blobs: &[&Blob]) -> Result<(), RemoteFailure> {
        if blobs.is_empty() {
            return Ok(());
        }
        let limit =
            match self.capabilities()?.cache_capabilities.unwrap_or_default().max_batch_total_size_bytes {
                ..=0 => PART,
                limit => limit.min(PART),
            };

        let (mut batch, mut batch_size) = (Vec::new(), 0);
        for blob in blobs {
            let size = blob.digest.size_bytes + OVERHEAD;
            if size > limit {
                self.stream(blob)?;
                continue;
            }
            if batch_size + size > limit {
                self.send_batch(std::mem::take(&mut batch))?;
                batch_size = 0;
            }

            let mut data = Vec::new();
            blob.open()
                .and_then(|mut file| file.read_to_end(&mut data))
                .map_err(RemoteFailure::of_this_pass)?;
            batch.push(Upload { digest: Some(blob.digest.clone()), data, ..Upload::default() });
            batch_size += size;
        }
        self.send_batch(batch)
    }

    fn send_batch(&self, requests: Vec<Upload>) -> Result<(), RemoteFailure> {
        if requests.is_empty() {
            return Ok(());
        }
        let instance_name = self.settings.instance.clone();
        let request = self.request(BatchUpdateBlobsRequest { instance_name, requests, digest_function: 0 });
        let answer = self.ask(StorageClient::new(self.channel.clone()).batch_update_blobs(request))??;

        let mut statuses = answer.responses.into_iter().filter_map(|response| response.status);
        statuses.find(|status| status.code != 0).map_or(Ok(()), |status| Err(status.into()))
    }

    fn stream(&self, blob: &Blob) -> Result<(), RemoteFailure> {
        let name = format!("uploads/{}/blobs/{}", upload_id(), blobs::spell(&blob.digest));
        let resource_name = self.resource(&name);
        let size = blob.digest.size_bytes;
        let mut file = blob.open().map_err(RemoteFailure::of_this_pass)?;

        let sent = Arc::new(AtomicI64::new(0));
        let progress = Arc::clone(&sent);
        // If the file cannot be read, the stream ends early and the server refuses it.
        let parts = (0..size).step_by(PART as usize).map_while(move |write_offset| {
            let mut data = vec![0; PART.min(size - write_offset) as usize];
            file.read_exact(&mut data).ok()?;
            progress.store(write_offset, Ordering::Relaxed);

            let finish_write = write_offset + PART >= size;
            Some(WriteRequest { resource_name: resource_name.clone(), write_offset, finish_write, data })
        });

        let mut client = ByteStreamClient::new(self.channel.clone());
        let mut seen = 0;
        let has_moved = || {
            let now = sent.load(Ordering::Relaxed);
            Ok(std::mem::replace(&mut seen, now) < now)
        };
        self.wait(client.write(self.request(tokio_stream::iter(parts))), has_moved)??;
        Ok(())
    }

    /// A blob's contents, checked against its digest. `inline` is what the server has sent of it unasked.
    pub fn download(&self, digest: &Digest, inline: Vec<u8>) -> Result<Vec<u8>, RemoteFailure> {
        let mut bytes = inline;
        if bytes.is_empty() && digest.size_bytes > 0 {
            let resource_name = self.resource(&format!("blobs/{}", blobs::spell(digest)));
            let request = self.request(ReadRequest { resource_name, ..ReadRequest::default() });
            let mut client =
                ByteStreamClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);

            let mut parts = self.ask(client.read(request))??;
            while bytes.len() as i64 <= digest.size_bytes
                && let Some(part) = self.wait(parts.message(), || Ok(false))??
            {
                bytes.extend_from_slice(&part.data);
            }
        }

        if blobs::digest(&bytes) != *digest {
            return Err(
                RemoteFailure::of_this_pass("it sent a file that does not match its digest").transient()
            );
        }
        Ok(bytes)
    }

    fn resource(&self, name: &str) -> String {
        let instance = &self.settings.instance;
        if instance.is_empty() { name.to_owned() } else { format!("{instance}/{name}") }
    }
}

/// A random UUID, which keeps two clients' uploads of one blob apart.
fn upload_id() -> String {
    let random = RandomState::new();
    let hex = format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

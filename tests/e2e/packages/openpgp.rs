//! A key that signs release files: version 4 EdDSA, as RFC 9580 lays it out, which every `gpgv` since 2.1 reads.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use ring::signature::{Ed25519KeyPair, KeyPair};

const CREATED: [u8; 4] = 1_700_000_000u32.to_be_bytes();
const EDDSA: u8 = 22;
const CURVE: &[u8] = &[9, 0x2b, 6, 1, 4, 1, 0xda, 0x47, 15, 1];
const USER: &[u8] = b"test";

pub struct Key(Ed25519KeyPair);

impl Key {
    pub fn new(seed: u8) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap())
    }

    pub fn keyring(&self) -> Vec<u8> {
        let user = [&[0xb4], &(USER.len() as u32).to_be_bytes()[..], USER].concat();
        let certification = self.signature(0x13, &[self.as_hashed(), user].concat());
        [packet(6, &self.public()), packet(13, USER), certification].concat()
    }

    pub fn sign_in_clear(&self, text: &str) -> String {
        let text = text.trim_end();
        let signature = BASE64_STANDARD.encode(self.signature(1, text.replace('\n', "\r\n").as_bytes()));
        let checksum = BASE64_STANDARD.encode(crc24(&BASE64_STANDARD.decode(&signature).unwrap()));
        format!(
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}\n\
             -----BEGIN PGP SIGNATURE-----\n\n{signature}\n={checksum}\n-----END PGP SIGNATURE-----\n"
        )
    }

    fn public(&self) -> Vec<u8> {
        let point = number(&[&[0x40], self.0.public_key().as_ref()].concat());
        [&[4], &CREATED[..], &[EDDSA], CURVE, &point].concat()
    }

    fn as_hashed(&self) -> Vec<u8> {
        [vec![0x99, 0, self.public().len() as u8], self.public()].concat()
    }

    fn signature(&self, kind: u8, signed: &[u8]) -> Vec<u8> {
        let fingerprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, &self.as_hashed());
        let (may_sign, issuer) = ([2, 27, 3], [9, 16]);
        let facts = [&[5, 2], &CREATED[..], &may_sign, &issuer, &fingerprint.as_ref()[12..]].concat();
        let head = [vec![4, kind, EDDSA, 8, 0, facts.len() as u8], facts].concat();
        let hash = digest(&SHA256, &[signed, &head, &[4, 0xff, 0, 0, 0, head.len() as u8]].concat());
        let signature = self.0.sign(hash.as_ref());
        let (r, s) = signature.as_ref().split_at(32);
        packet(2, &[&head, &[0, 0][..], &hash.as_ref()[..2], &number(r), &number(s)].concat())
    }
}

fn packet(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[0xc0 | tag, body.len() as u8], body].concat()
}

fn number(bytes: &[u8]) -> Vec<u8> {
    let bytes: Vec<u8> = bytes.iter().copied().skip_while(|byte| *byte == 0).collect();
    let bits = bytes.len() as u16 * 8 - bytes[0].leading_zeros() as u16;
    [&bits.to_be_bytes()[..], &bytes].concat()
}

fn crc24(bytes: &[u8]) -> Vec<u8> {
    let shift = |crc: u32, _| if crc & 0x80_0000 == 0 { crc << 1 } else { (crc << 1) ^ 0x186_4cfb };
    let crc = bytes.iter().fold(0xb7_04ce, |crc, byte| (0..8).fold(crc ^ (u32::from(*byte) << 16), shift));
    crc.to_be_bytes()[1..].to_vec()
}

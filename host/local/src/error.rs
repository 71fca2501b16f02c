//! Why no port can be used, each with its remedy.

use std::path::PathBuf;

use nix::errno::Errno;

const TRY_DEMO: &str = "To try madcap without an adapter, add `--sim demo`.";

const TRY_SA: &str = "To read the fabric from here, add `--via sa`, which asks the subnet administrator and needs no SMP.";

#[derive(Debug, thiserror::Error)]
pub enum PortError {
    #[error(
        "this host has no RDMA device.\nIf it has an adapter, load its driver, as in \
         `modprobe mlx5_ib`.\n{TRY_DEMO}"
    )]
    NoDevice,
    #[error(
        "there are only Ethernet ports here ({0}), and those have no subnet to manage.\n\
         Set a port's link type to InfiniBand, or run madcap on another host.\n{TRY_DEMO}"
    )]
    OnlyEthernet(String),
    #[error("there is no device {wanted:?}; this host has {present}")]
    NoSuchDevice { wanted: String, present: String },
    #[error("no InfiniBand port fits -C and -P; the ports are {0}")]
    NoSuchPort(String),
    #[error("the kernel offers no umad interface for {0}.\nLoad it with `modprobe ib_umad`.")]
    NoUmad(String),
    #[error("the kernel's umad interface has version {0}, and madcap needs version 5")]
    UmadVersion(u32),
    #[error("{0} does not exist.\nIn a container, pass /dev/infiniband through to it.")]
    NoDeviceNode(PathBuf),
    #[error(
        "no permission to use {0}.\nRun madcap as root, or give your group access to that file \
         with a udev rule."
    )]
    NoPermission(PathBuf),
    #[error(
        "{0} cannot send subnet management packets.\nFor a virtual function, run madcap on its \
         host. For a multi-plane adapter, add its SMI device with \
         `rdma dev add NAME type SMI parent DEVICE`.\n{TRY_SA}"
    )]
    NoSmi(String),
    #[error(
        "{0} is a virtual function, which cannot send subnet management packets (SMPs), so it \
         cannot discover the fabric.\nRun madcap on the physical function: on the hypervisor, or \
         on this host with -C.\n{TRY_SA}"
    )]
    VirtualFunction(String),
    #[error(
        "{0} sends only packets with a global route header, as some virtual functions do. From it, \
         madcap can ask the subnet administrator, but no device.\n\
         `madcap links --via sa` works here. For counters and cables, use the physical function."
    )]
    OnlyByGid(String),
    #[error(
        "this command makes changes, and this host has several ports that may be on different \
         fabrics: {0}.\n\
         Choose one with -C, and with -P if the device has several."
    )]
    Ambiguous(String),
    #[error(
        "the driver of {0} refused an SMP for its own port.\nIf an M_Key protects the port, give it in MADCAP_M_KEY.\n{TRY_SA}"
    )]
    Refused(String),
    #[error("another program on {0} already answers these requests; stop it first")]
    Taken(String),
    #[error(
        "the subnet administrator sent a table of {0} bytes, and madcap takes at most 256 MiB; ask for less"
    )]
    TableTooLarge(usize),
    #[error(
        "this host's own port, {port}, went away during the run ({path}: No such device).\n\
         Its adapter was removed or reset, or its driver unloaded; `dmesg` says which."
    )]
    Gone { port: String, path: PathBuf },
    /// The message of one of these, from the run that a capture was made of.
    #[error("{0}")]
    Recorded(String),
    #[error("cannot {action} {path}: {}", errno.desc())]
    Failed { action: &'static str, path: PathBuf, errno: Errno },
}

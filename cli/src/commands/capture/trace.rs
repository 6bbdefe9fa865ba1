//! `rocpd trace`.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use clap::Args;
use rocpd_capture::{Domain, Error, Pattern, Settings, shell_word};

use super::{process, report};
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::terminal;

/// The statuses with which a shell reports a program that it cannot run, and cannot find.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a HIP or HSA program, and record what it does
///
/// Each process that uses the GPU gets a database, which is written as the program runs. The exit
/// status is the program's.
#[derive(Args)]
#[command(after_help = "Examples:\n  rocpd trace -o app -- ./app --size 1024\n  \
    rocpd trace --kernel-trace --delay 10m --duration 30 -d traces -- python serve.py\n  \
    mpirun -n 8 rocpd trace -o job -- ./solver")]
pub struct Trace {
    /// Name the database NAME_results.db; it may hold placeholders such as %rank% [default: %pid%]
    #[arg(short, long, value_name = "NAME")]
    output_file: Option<String>,
    /// Where to put it [default: .]
    #[arg(short = 'd', long, alias = "output-path", value_name = "DIR")]
    output_directory: Option<PathBuf>,
    #[arg(short = 'f', long, hide = true, value_parser = ["rocpd"])]
    output_format: Option<String>,
    /// Record the call stack of each launch, copy, allocation, wait and synchronisation, Python frames included
    #[arg(long)]
    stacks: bool,
    /// Load the agent only when HSA starts, for programs that cannot bear LD_PRELOAD
    #[arg(long)]
    no_preload: bool,
    /// Accepted for older scripts; the calls of every HIP release are traced
    #[arg(long, hide = true)]
    any_hip: bool,
    /// Print the shell commands after which programs are traced without this launcher
    #[arg(long, conflicts_with = "program")]
    print_env: bool,
    /// Write the agent and its C header to DIR, for programs that control it themselves
    #[arg(long, value_name = "DIR", conflicts_with_all = ["program", "print_env"])]
    export_agent: Option<PathBuf>,
    /// Accepted as rocprofv3 does; a kernel's ROCTx label is always stored
    #[arg(long, hide = true)]
    kernel_rename: bool,
    #[arg(long, hide = true, num_args = 0..)]
    pmc: Option<Vec<String>>,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, required_unless_present_any = ["print_env", "export_agent", "pmc"])]
    program: Vec<OsString>,
    #[command(flatten)]
    domains: DomainArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(Args)]
#[command(next_help_heading = "What to trace (with none of these, all but HSA calls)")]
struct DomainArgs {
    /// Kernels, graph launches and barriers
    #[arg(long)]
    kernel_trace: bool,
    /// HIP calls of both kinds below, and HIP events
    #[arg(long)]
    hip_trace: bool,
    /// Calls of HIP's runtime functions, such as hipMalloc, and HIP events
    #[arg(long)]
    hip_runtime_trace: bool,
    /// The calls that compilers insert, such as __hipRegisterFunction
    #[arg(long)]
    hip_compiler_trace: bool,
    /// RCCL calls, and the collectives that they ask for
    #[arg(long)]
    rccl_trace: bool,
    /// HSA calls
    #[arg(long, aliases = ["hsa-core-trace", "hsa-amd-trace", "hsa-image-trace"])]
    hsa_trace: bool,
    /// ROCTx marks and ranges
    #[arg(long)]
    marker_trace: bool,
    /// Copies by the copy engines
    #[arg(long)]
    memory_copy_trace: bool,
    /// Allocations and frees, and scratch memory
    #[arg(long)]
    memory_allocation_trace: bool,
    /// Scratch memory
    #[arg(long)]
    scratch_memory_trace: bool,
    /// Records of HIP events, waits for them, and barriers
    #[arg(long)]
    hip_event_trace: bool,
    /// All but HSA calls
    #[arg(short, long)]
    runtime_trace: bool,
    /// All
    #[arg(short, long)]
    sys_trace: bool,
}

impl DomainArgs {
    /// With none of the flags, it leaves `settings` as the environment has them.
    fn apply(&self, settings: &mut Settings) {
        let domains = || Domain::ALL.iter().copied().filter(|&domain| self.asks_for(domain));
        if domains().next().is_none() && !self.rccl_trace {
            return;
        }
        let is_broad = self.sys_trace || self.runtime_trace;
        let has_hip = self.asks_for(Domain::Hip);
        settings.domains = domains().collect();
        settings.hip_runtime = !has_hip || is_broad || self.hip_trace || self.hip_runtime_trace;
        settings.hip_compiler = !has_hip || is_broad || self.hip_trace || self.hip_compiler_trace;
        settings.rccl = Some(is_broad || self.rccl_trace).filter(|&is_wanted| is_wanted != has_hip);
    }

    fn asks_for(&self, domain: Domain) -> bool {
        let by_name = match domain {
            Domain::Kernel => self.kernel_trace,
            Domain::Hip => self.hip_trace || self.hip_runtime_trace || self.hip_compiler_trace,
            Domain::Hsa => self.hsa_trace,
            Domain::Marker => self.marker_trace,
            Domain::MemoryCopy => self.memory_copy_trace,
            Domain::MemoryAllocation => self.memory_allocation_trace,
            Domain::Scratch => self.scratch_memory_trace || self.memory_allocation_trace,
            Domain::HipEvent => self.hip_event_trace || self.hip_trace || self.hip_runtime_trace,
        };
        by_name || self.sys_trace || self.runtime_trace && domain != Domain::Hsa
    }
}

#[derive(Args)]
#[command(next_help_heading = "What to keep")]
struct SelectionArgs {
    /// Begin this long after the start of each process: seconds, or such as 200ms or 10m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    delay: Option<Duration>,
    /// Stop collecting after this long; the program goes on
    #[arg(long, value_name = "TIME", value_parser = duration)]
    duration: Option<Duration>,
    /// Collect nothing until the program calls roctxProfilerResume
    #[arg(long, alias = "selected-regions")]
    paused: bool,
    /// Keep only the kernels in whose mangled or demangled name this is found
    #[arg(long, value_name = "REGEX")]
    kernel_include_regex: Option<Pattern>,
    /// Drop the kernels in whose mangled or demangled name this is found
    #[arg(long, value_name = "REGEX")]
    kernel_exclude_regex: Option<Pattern>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    rocpd_capture::parse_duration(text).ok_or("expected seconds, or a time such as 200ms, 10m or 2h")
}

impl Trace {
    pub fn run(self) -> Outcome {
        if self.pmc.is_some() {
            return Err(wrong_usage(
                "rocpd trace does not collect hardware counters. Use rocprofv3 --pmc ... --output-format rocpd; \
                 every other rocpd command reads its files",
            ));
        }
        if let Some(directory) = &self.export_agent {
            rocpd_capture::export_agent(directory)?
                .iter()
                .for_each(|path| terminal::say(format!("Wrote {}", path.display())));
            return Ok(DONE);
        }
        let settings = self.settings()?;
        if self.no_preload && std::env::var_os("DEBUG_CLR_DIRECT_DOORBELL").is_some_and(|value| value != "0")
        {
            terminal::notice("DEBUG_CLR_DIRECT_DOORBELL is set to 0, as a traced queue would hang with it");
        }
        let Some((name, arguments)) = self.program.split_first() else {
            let mut out = terminal::stdout();
            for (name, value) in rocpd_capture::environment(&settings, !self.no_preload)? {
                writeln!(out, "export {name}={}", shell_word(&value.to_string_lossy()))?;
            }
            out.flush()?;
            return Ok(DONE);
        };
        let wanted = settings.directory.join(format!("{}_results.db", settings.name));
        let was_taken = wanted.exists();
        let mut program = Command::new(name);
        process::restore_signals(program.args(arguments));
        let run = match rocpd_capture::trace(program, &settings, !self.no_preload) {
            Err(ref error @ Error::Start { ref cause, .. }) => {
                report::failure(error);
                return Ok(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN });
            }
            outcome => outcome?,
        };
        for outcome in &run.reports {
            match outcome {
                Ok(done) => report::show(done, "it will be completed in the background"),
                Err(error) => report::failure(error),
            }
        }
        if run.reports.is_empty() && settings.database {
            report::never_loaded();
        } else if was_taken {
            terminal::notice(format!("{} is from an earlier run, and was left as it is", wanted.display()));
        }
        Ok(process::end_like(run.status))
    }

    /// The flags, on top of what the environment says.
    fn settings(&self) -> anyhow::Result<Settings> {
        let (mut settings, invalid) = Settings::from_environment();
        if let Some(setting) = invalid.first() {
            return Err(wrong_usage(setting));
        }
        let SelectionArgs { delay, duration, paused, kernel_include_regex, kernel_exclude_regex } =
            &self.selection;
        self.domains.apply(&mut settings);
        settings.name = self.output_file.clone().unwrap_or(settings.name);
        settings.directory = self.output_directory.clone().unwrap_or(settings.directory);
        settings.delay = delay.unwrap_or(settings.delay);
        settings.duration = duration.or(settings.duration);
        settings.paused |= paused;
        settings.stacks |= self.stacks;
        settings.any_hip |= self.any_hip;
        settings.kernel_include = kernel_include_regex.clone().or(settings.kernel_include);
        settings.kernel_exclude = kernel_exclude_regex.clone().or(settings.kernel_exclude);
        if settings.collector == Settings::default().collector {
            settings.collector = process::own_command().unwrap_or(settings.collector);
        }
        Ok(settings)
    }
}

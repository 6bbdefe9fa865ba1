//! Occupancy, bandwidth and cache hits.

use rocpd_schema::Json;
use rocpd_schema::ids::*;
use rocpd_schema::records::{Agent, KernelDispatch, KernelSymbol};
use rocpd_tests::Kernel;
use serde_json::json;

use super::timeline::*;
use crate::capture::bed::bed;

/// What a kernel takes, and how it is launched.
#[derive(Clone, Copy, Debug)]
struct Launch {
    vgprs: i64,
    agprs: i64,
    sgprs: i64,
    lds: i64,
    workgroup: i64,
    workgroups: i64,
}

const LIGHT: Launch = Launch { vgprs: 32, agprs: 0, sgprs: 32, lds: 0, workgroup: 256, workgroups: 128 };

/// Runs each launch once, as a kernel named after its place, on a GPU with 304 compute units.
fn run_on(architecture: &str, launches: &[Launch]) -> Traced {
    let mut t = Timeline::new();
    let (nid, pid, agent_id) = (t.trace.nid, t.trace.pid, AgentId(7));
    let (name, extdata) = (Some(architecture), Json(r#"{"cu_count": 304}"#));
    t.trace.insert(Agent { id: agent_id, nid, pid, r#type: Some("GPU"), name, extdata, ..Agent::default() });
    for (id, launch) in (1..).zip(launches) {
        t.trace.insert(KernelSymbol {
            id: KernelId(id),
            nid,
            pid,
            code_object_id: CodeObjectId(1),
            display_name: Some(&format!("gemm{id:02}")),
            arch_vgpr_count: Some(launch.vgprs),
            accum_vgpr_count: Some(launch.agprs),
            sgpr_count: Some(launch.sgprs),
            ..KernelSymbol::default()
        });
        t.trace.insert(KernelDispatch {
            nid,
            pid,
            agent_id,
            kernel_id: KernelId(id),
            dispatch_id: id,
            start: Timestamp(ns(100 * id)),
            end: Timestamp(ns(100 * id + 99)),
            group_segment_size: Some(launch.lds),
            workgroup_size_x: launch.workgroup,
            workgroup_size_y: 1,
            workgroup_size_z: 1,
            // A last workgroup that is not full counts too.
            grid_size_x: launch.workgroup * launch.workgroups - 1,
            grid_size_y: 1,
            grid_size_z: 1,
            ..KernelDispatch::default()
        });
    }
    t.finish()
}

#[test]
fn each_resource_can_be_the_limit() {
    let launches = [
        LIGHT,
        Launch { vgprs: 128, agprs: 128, workgroups: 912, ..LIGHT },
        Launch { lds: 20 << 10, workgroups: 912, ..LIGHT },
        Launch { workgroup: 768, workgroups: 609, ..LIGHT },
        // The registers have room for seven waves, but only for the four of one whole workgroup.
        Launch { vgprs: 72, workgroup: 1024, workgroups: 304, ..LIGHT },
    ];
    let sql = "SELECT workgroups, compute_units, waves_per_simd, limited_by, rounds, \
               CAST(round(last_round_percent) AS INTEGER) FROM occupancy ORDER BY name";
    let traced = run_on("gfx942:sramecc+", &launches);
    let expected = json!([
        [128, 304, 8, "none", 1, 5],
        [912, 304, 2, "registers", 2, 50],
        [912, 304, 3, "LDS", 1, 100],
        [609, 304, 6, "workgroup size", 2, 0],
        [304, 304, 7, "registers", 1, 100]
    ]);
    assert_eq!(traced.query(sql), expected);
    let screen = traced.sandbox.ok(&["analyze", "kernels", "-i", FILE]).says(&["FETCH_SIZE"]).stdout;
    for words in ["GEMM", "2/8", "registers", "304"] {
        assert!(screen.contains(words), "{screen}");
    }
}

#[test]
fn advice_on_a_kernel_says_what_holds_it_back() {
    for (launch, words) in [
        (LIGHT, "; it runs 128 workgroups on 304 compute units."),
        (
            Launch { vgprs: 256, workgroups: 700, ..LIGHT },
            "608 at a time, so the last of 2 rounds is 15% full.",
        ),
        (
            Launch { lds: 40 << 10, workgroups: 9000, ..LIGHT },
            "; its LDS leaves room for 1 of 8 waves per SIMD.",
        ),
        (Launch { vgprs: 256, workgroups: 304, ..LIGHT }, "matters most."),
    ] {
        let finding = run_on("gfx942", &[launch]).query("SELECT finding FROM advice WHERE kind = 'kernel'");
        assert!(finding[0][0].as_str().unwrap().ends_with(words), "{finding}");
    }
}

#[test]
fn what_is_not_known_is_null() {
    let sql = "SELECT workgroups, waves_per_simd, limited_by, rounds FROM occupancy ORDER BY name";
    let unknown = run_on("gfx9999", &[LIGHT]);
    assert_eq!(unknown.query(sql), json!([[128, null, null, null]]));
    unknown.sandbox.ok(&["analyze", "kernels", "-i", FILE]).says(&["gfx9999"]);
    let odd =
        [Launch { vgprs: 0, ..LIGHT }, Launch { workgroup: 0, ..LIGHT }, Launch { lds: i64::MAX, ..LIGHT }];
    let expected = json!([[128, null, null, null], [null, null, null, null], [128, null, null, null]]);
    assert_eq!(run_on("gfx942", &odd).query(sql), expected);
    let perhaps_halved = run_on("gfx1250", &[LIGHT, Launch { vgprs: 136, ..LIGHT }]);
    assert_eq!(perhaps_halved.query(sql), json!([[128, 16, "none", 1], [128, null, null, null]]));
}

#[test]
fn counters_give_bandwidth_over_the_dispatches_that_have_them() {
    let mut t = Timeline::new();
    let passes: [&[(&str, f64)]; 4] = [
        &[("FETCH_SIZE", 1000.0)],
        &[("WRITE_SIZE", 500.0)],
        &[("TCC_HIT", 20.0), ("TCC_HIT", 10.0), ("TCC_MISS", 10.0)],
        &[],
    ];
    for (at, counters) in (0..).step_by(100).zip(passes) {
        t.trace.kernel(Kernel { counters, ..Kernel::new("k", span(at..at + 10)) });
    }
    let sql = "SELECT dispatches, read_gb_per_s, write_gb_per_s, cache_hit_percent FROM occupancy";
    assert_eq!(t.finish().query(sql), json!([[4, 102.4, 51.2, 75.0]]));
}

#[test]
fn waves_per_simd_are_what_the_compiler_reports() {
    let bed = bed!().with("HIPRTC_COMPILE_OPTIONS_APPEND", "-Rpass-analysis=kernel-resource-usage");
    let bed = bed.with("AMD_COMGR_REDIRECT_LOGS", "stderr");
    let mut wanted = Vec::new();
    wanted.extend([24, 41, 65, 85, 97, 129, 170, 250].map(|vgprs| Launch { vgprs, ..LIGHT }));
    wanted.extend([78, 90, 100].map(|sgprs| Launch { sgprs, ..LIGHT }));
    wanted.extend([64, 128, 320, 448, 768, 1024].map(|workgroup| Launch { workgroup, ..LIGHT }));
    wanted.extend([(3, 64), (20, 256), (40, 64), (24, 192), (64, 1024)].map(|(kib, workgroup)| Launch {
        lds: kib << 10,
        workgroup,
        ..LIGHT
    }));
    for target in
        ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1201"]
    {
        let mut wanted = wanted.clone();
        if ["gfx908", "gfx90a", "gfx942"].contains(&target) {
            wanted.extend([(30, 100), (130, 60)].map(|(vgprs, agprs)| Launch { vgprs, agprs, ..LIGHT }));
        }
        bed.sandbox.write("kernels.hip", wanted.iter().enumerate().map(source).collect::<String>());
        let log =
            bed.run(&format!("on_gpu compile_kernels {target} <kernels.hip >/dev/null")).expect(0).stderr;
        let reported = |label: &str| -> Vec<i64> {
            let pattern = regex::Regex::new(&format!(r"remark: +{label}: (\d+)")).unwrap();
            pattern.captures_iter(&log).map(|found| found[1].parse().unwrap()).collect()
        };
        let (vgprs, agprs, sgprs) = (reported("VGPRs"), reported("AGPRs"), reported("(?:Total)?SGPRs"));
        let compiled = |(place, launch): (usize, &Launch)| Launch {
            vgprs: vgprs[place],
            agprs: agprs.get(place).copied().unwrap_or(0),
            sgprs: sgprs[place],
            ..*launch
        };
        let launches: Vec<Launch> = wanted.iter().enumerate().map(compiled).collect();
        let ours = run_on(target, &launches).query("SELECT waves_per_simd FROM occupancy ORDER BY name");
        let ours: Vec<i64> = rows(&ours).iter().map(|row| number(&row[0])).collect();
        assert_eq!(ours, reported(r"Occupancy \[waves/SIMD\]"), "{target}: {launches:?}");
    }
}

/// A kernel that claims the last register of each kind that it is to use.
fn source((place, launch): (usize, &Launch)) -> String {
    let Launch { vgprs, agprs, sgprs, lds, workgroup, .. } = *launch;
    let registers = [("v", vgprs), ("a", agprs), ("s", sgprs)].into_iter().filter(|&(_, count)| count > 0);
    let claimed: Vec<String> = registers.map(|(kind, count)| format!("\"{kind}{}\"", count - 1)).collect();
    let shared = if lds > 0 {
        format!("__shared__ char b[{lds}]; asm volatile(\"\" :: \"v\"(b));")
    } else {
        String::new()
    };
    format!(
        "extern \"C\" __global__ __attribute__((amdgpu_flat_work_group_size({workgroup}, {workgroup})))\n\
         void k{place}() {{ asm volatile(\"\" ::: {}); {shared} }}\n",
        claimed.join(", ")
    )
}

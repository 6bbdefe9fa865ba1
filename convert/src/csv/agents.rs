//! `agent_info.csv`, most of which comes from the JSON that is stored with each agent.

use std::io::Write;

use rocpd_query::{Columns, Trace, Value};
use serde_json::Value as Json;

use super::encode::{Encoder, end_line};
use crate::{Result, StagedFile, Written};

/// In the file's order. `=` marks a column of the `agents` view; the others are paths into the JSON.
const COLUMNS: &str = "=guid node_id logical_node_id =type cpu_cores_count simd_count cpu_core_id_base
    simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws wave_front_size num_xcc cu_count
    array_count num_shader_banks simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu
    gfx_target_version vendor_id device_id location_id domain drm_render_minor num_sdma_engines
    num_sdma_xgmi_engines num_sdma_queues_per_engine num_cp_queues max_engine_clk_ccompute
    max_engine_clk_fcompute sdma_fw_version/uCodeSDMA fw_version/uCode
    capability/HotPluggable capability/HSAMMUPresent capability/SharedWithGraphics
    capability/QueueSizePowerOfTwo capability/QueueSize32bit capability/QueueIdleEvent capability/VALimit
    capability/WatchPointsSupported capability/WatchPointsTotalBits capability/DoorbellType
    capability/AQLQueueDoubleMap capability/DebugTrapSupported capability/WaveLaunchTrapOverrideSupported
    capability/WaveLaunchModeSupported capability/PreciseMemoryOperationsSupported
    capability/DEPRECATED_SRAM_EDCSupport capability/Mem_EDCSupport capability/RASEventNotify
    capability/ASICRevision capability/SRAM_EDCSupport capability/SVMAPISupported
    capability/CoherentHostAccess capability/DebugSupportedFirmware capability/PreciseALUOperationsSupported
    capability/PerQueueResetSupported
    cu_per_engine max_waves_per_cu workgroup_max_size family_id grid_max_size local_mem_size hive_id gpu_id
    workgroup_max_dim/x workgroup_max_dim/y workgroup_max_dim/z grid_max_dim/x grid_max_dim/y grid_max_dim/z
    =name vendor_name product_name =model_name";

fn header(column: &str) -> String {
    match column.split_once('/') {
        Some(("capability", key)) => format!("cap_{key}"),
        Some((version, _)) if version.ends_with("fw_version") => version.to_owned(),
        _ if column == "=type" => "agent_type".to_owned(),
        _ => column.trim_start_matches('=').replace('/', "_"),
    }
}

pub fn write(trace: &Trace, raw_text: bool, create: impl Fn(&str) -> Result<StagedFile>) -> Result<Written> {
    let (mut encoder, mut text, mut rows) = (Encoder::new(raw_text), Vec::new(), 0);
    let headers: Vec<String> = COLUMNS.split_whitespace().map(header).collect();
    encoder.header(headers.iter().map(String::as_str), &mut text);
    trace.scan("agents").run(Ok, |batch| -> Result<()> {
        let extdata = batch.texts("extdata")?;
        for row in 0..batch.num_rows() {
            let properties: Json = extdata.get(row).and_then(|json| json.parse().ok()).unwrap_or_default();
            for column in COLUMNS.split_whitespace() {
                match column.strip_prefix('=') {
                    Some(name) => {
                        encoder.cell(batch.texts(name)?.get(row).map_or(Value::Null, Value::Text), &mut text)
                    }
                    None => push_json(
                        column.split('/').fold(&properties, |json, key| &json[key]),
                        &mut encoder,
                        &mut text,
                    ),
                }
            }
            end_line(&mut text);
            rows += 1;
        }
        Ok(())
    })?;
    if rows > 0 {
        let mut file = create("agent_info")?;
        file.write_all(&text)?;
        file.finish()?;
    }
    Ok(Written { rows, guarded_formulas: encoder.guarded })
}

fn push_json(json: &Json, encoder: &mut Encoder, out: &mut Vec<u8>) {
    match json {
        Json::Null => encoder.cell(Value::Null, out),
        Json::Bool(flag) => encoder.cell(Value::Integer((*flag).into()), out),
        Json::Number(real) if real.is_f64() => {
            encoder.cell(real.as_f64().map_or(Value::Null, Value::Real), out)
        }
        // A hive id takes all 64 bits, which no `Value` holds.
        Json::Number(integer) => out.extend_from_slice(format!("{integer},").as_bytes()),
        Json::String(text) => encoder.cell(Value::Text(text), out),
        nested => encoder.cell(Value::Text(&nested.to_string()), out),
    }
}

//! The functions of the HSA runtime, each table in the order of its slots.
//!
//! `out` marks a pointer through which the function returns one value. A function returns an
//! `hsa_status_t` unless it says otherwise.

functions! {
    HsaCore {
        hsa_init();
        hsa_shut_down();
        hsa_system_get_info(attribute: "hsa_system_info_t", value: "void*");
        hsa_system_extension_supported(extension: "uint16_t", version_major: "uint16_t",
            version_minor: "uint16_t", result: "out bool*");
        hsa_system_get_extension_table(extension: "uint16_t", version_major: "uint16_t",
            version_minor: "uint16_t", table: "void*");
        hsa_iterate_agents(callback: "function*", data: "void*");
        hsa_agent_get_info(agent: "hsa_agent_t", attribute: "hsa_agent_info_t", value: "void*");
        hsa_queue_create(agent: "hsa_agent_t", size: "uint32_t", r#type: "hsa_queue_type32_t",
            callback: "function*", data: "void*", private_segment_size: "uint32_t",
            group_segment_size: "uint32_t", queue: "out hsa_queue_t**");
        hsa_soft_queue_create(region: "hsa_region_t", size: "uint32_t", r#type: "hsa_queue_type32_t",
            features: "uint32_t", doorbell_signal: "hsa_signal_t", queue: "out hsa_queue_t**");
        hsa_queue_destroy(queue: "hsa_queue_t*");
        hsa_queue_inactivate(queue: "hsa_queue_t*");
        hsa_queue_load_read_index_scacquire(queue: "const hsa_queue_t*") -> "uint64_t";
        hsa_queue_load_read_index_relaxed(queue: "const hsa_queue_t*") -> "uint64_t";
        hsa_queue_load_write_index_scacquire(queue: "const hsa_queue_t*") -> "uint64_t";
        hsa_queue_load_write_index_relaxed(queue: "const hsa_queue_t*") -> "uint64_t";
        hsa_queue_store_write_index_relaxed(queue: "const hsa_queue_t*", value: "uint64_t") -> "void";
        hsa_queue_store_write_index_screlease(queue: "const hsa_queue_t*", value: "uint64_t") -> "void";
        hsa_queue_cas_write_index_scacq_screl(queue: "const hsa_queue_t*", expected: "uint64_t",
            value: "uint64_t") -> "uint64_t";
        hsa_queue_cas_write_index_scacquire(queue: "const hsa_queue_t*", expected: "uint64_t",
            value: "uint64_t") -> "uint64_t";
        hsa_queue_cas_write_index_relaxed(queue: "const hsa_queue_t*", expected: "uint64_t",
            value: "uint64_t") -> "uint64_t";
        hsa_queue_cas_write_index_screlease(queue: "const hsa_queue_t*", expected: "uint64_t",
            value: "uint64_t") -> "uint64_t";
        hsa_queue_add_write_index_scacq_screl(queue: "const hsa_queue_t*", value: "uint64_t") -> "uint64_t";
        hsa_queue_add_write_index_scacquire(queue: "const hsa_queue_t*", value: "uint64_t") -> "uint64_t";
        hsa_queue_add_write_index_relaxed(queue: "const hsa_queue_t*", value: "uint64_t") -> "uint64_t";
        hsa_queue_add_write_index_screlease(queue: "const hsa_queue_t*", value: "uint64_t") -> "uint64_t";
        hsa_queue_store_read_index_relaxed(queue: "const hsa_queue_t*", value: "uint64_t") -> "void";
        hsa_queue_store_read_index_screlease(queue: "const hsa_queue_t*", value: "uint64_t") -> "void";
        hsa_agent_iterate_regions(agent: "hsa_agent_t", callback: "function*", data: "void*");
        hsa_region_get_info(region: "hsa_region_t", attribute: "hsa_region_info_t", value: "void*");
        hsa_agent_get_exception_policies(agent: "hsa_agent_t", profile: "hsa_profile_t",
            mask: "out uint16_t*");
        hsa_agent_extension_supported(extension: "uint16_t", agent: "hsa_agent_t", version_major: "uint16_t",
            version_minor: "uint16_t", result: "out bool*");
        hsa_memory_register(ptr: "void*", size: "size_t");
        hsa_memory_deregister(ptr: "void*", size: "size_t");
        hsa_memory_allocate(region: "hsa_region_t", size: "size_t", ptr: "out void**");
        hsa_memory_free(ptr: "void*");
        hsa_memory_copy(dst: "void*", src: "const void*", size: "size_t");
        hsa_memory_assign_agent(ptr: "void*", agent: "hsa_agent_t", access: "hsa_access_permission_t");
        hsa_signal_create(initial_value: "hsa_signal_value_t", num_consumers: "uint32_t",
            consumers: "const hsa_agent_t*", signal: "out hsa_signal_t*");
        hsa_signal_destroy(signal: "hsa_signal_t");
        hsa_signal_load_relaxed(signal: "hsa_signal_t") -> "hsa_signal_value_t";
        hsa_signal_load_scacquire(signal: "hsa_signal_t") -> "hsa_signal_value_t";
        hsa_signal_store_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_store_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_wait_relaxed(signal: "hsa_signal_t", condition: "hsa_signal_condition_t",
            compare_value: "hsa_signal_value_t", timeout_hint: "uint64_t",
            wait_state_hint: "hsa_wait_state_t") -> "hsa_signal_value_t";
        hsa_signal_wait_scacquire(signal: "hsa_signal_t", condition: "hsa_signal_condition_t",
            compare_value: "hsa_signal_value_t", timeout_hint: "uint64_t",
            wait_state_hint: "hsa_wait_state_t") -> "hsa_signal_value_t";
        hsa_signal_and_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_and_scacquire(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_and_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_and_scacq_screl(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_or_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_or_scacquire(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_or_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_or_scacq_screl(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_xor_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_xor_scacquire(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_xor_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_xor_scacq_screl(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_exchange_relaxed(signal: "hsa_signal_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_exchange_scacquire(signal: "hsa_signal_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_exchange_screlease(signal: "hsa_signal_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_exchange_scacq_screl(signal: "hsa_signal_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_add_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_add_scacquire(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_add_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_add_scacq_screl(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_subtract_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_subtract_scacquire(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_subtract_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_subtract_scacq_screl(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_cas_relaxed(signal: "hsa_signal_t", expected: "hsa_signal_value_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_cas_scacquire(signal: "hsa_signal_t", expected: "hsa_signal_value_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_cas_screlease(signal: "hsa_signal_t", expected: "hsa_signal_value_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_signal_cas_scacq_screl(signal: "hsa_signal_t", expected: "hsa_signal_value_t",
            value: "hsa_signal_value_t") -> "hsa_signal_value_t";
        hsa_isa_from_name(name: "const char*", isa: "out hsa_isa_t*");
        hsa_isa_get_info(isa: "hsa_isa_t", attribute: "hsa_isa_info_t", index: "uint32_t", value: "void*");
        hsa_isa_compatible(code_object_isa: "hsa_isa_t", agent_isa: "hsa_isa_t", result: "out bool*");
        hsa_code_object_serialize(code_object: "hsa_code_object_t", alloc_callback: "function*",
            callback_data: "hsa_callback_data_t", options: "const char*",
            serialized_code_object: "out void**", serialized_code_object_size: "out size_t*");
        hsa_code_object_deserialize(serialized_code_object: "void*", serialized_code_object_size: "size_t",
            options: "const char*", code_object: "out hsa_code_object_t*");
        hsa_code_object_destroy(code_object: "hsa_code_object_t");
        hsa_code_object_get_info(code_object: "hsa_code_object_t", attribute: "hsa_code_object_info_t",
            value: "void*");
        hsa_code_object_get_symbol(code_object: "hsa_code_object_t", symbol_name: "const char*",
            symbol: "out hsa_code_symbol_t*");
        hsa_code_symbol_get_info(code_symbol: "hsa_code_symbol_t", attribute: "hsa_code_symbol_info_t",
            value: "void*");
        hsa_code_object_iterate_symbols(code_object: "hsa_code_object_t", callback: "function*",
            data: "void*");
        hsa_executable_create(profile: "hsa_profile_t", executable_state: "hsa_executable_state_t",
            options: "const char*", executable: "out hsa_executable_t*");
        hsa_executable_destroy(executable: "hsa_executable_t");
        hsa_executable_load_code_object(executable: "hsa_executable_t", agent: "hsa_agent_t",
            code_object: "hsa_code_object_t", options: "const char*");
        hsa_executable_freeze(executable: "hsa_executable_t", options: "const char*");
        hsa_executable_get_info(executable: "hsa_executable_t", attribute: "hsa_executable_info_t",
            value: "void*");
        hsa_executable_global_variable_define(executable: "hsa_executable_t", variable_name: "const char*",
            address: "void*");
        hsa_executable_agent_global_variable_define(executable: "hsa_executable_t", agent: "hsa_agent_t",
            variable_name: "const char*", address: "void*");
        hsa_executable_readonly_variable_define(executable: "hsa_executable_t", agent: "hsa_agent_t",
            variable_name: "const char*", address: "void*");
        hsa_executable_validate(executable: "hsa_executable_t", result: "out uint32_t*");
        hsa_executable_get_symbol(executable: "hsa_executable_t", module_name: "const char*",
            symbol_name: "const char*", agent: "hsa_agent_t", call_convention: "int32_t",
            symbol: "out hsa_executable_symbol_t*");
        hsa_executable_symbol_get_info(executable_symbol: "hsa_executable_symbol_t",
            attribute: "hsa_executable_symbol_info_t", value: "void*");
        hsa_executable_iterate_symbols(executable: "hsa_executable_t", callback: "function*", data: "void*");
        hsa_status_string(status: "hsa_status_t", status_string: "out const char**");
        hsa_extension_get_name(extension: "uint16_t", name: "out const char**");
        hsa_system_major_extension_supported(extension: "uint16_t", version_major: "uint16_t",
            version_minor: "out uint16_t*", result: "out bool*");
        hsa_system_get_major_extension_table(extension: "uint16_t", version_major: "uint16_t",
            table_length: "size_t", table: "void*");
        hsa_agent_major_extension_supported(extension: "uint16_t", agent: "hsa_agent_t",
            version_major: "uint16_t", version_minor: "out uint16_t*", result: "out bool*");
        hsa_cache_get_info(cache: "hsa_cache_t", attribute: "hsa_cache_info_t", value: "void*");
        hsa_agent_iterate_caches(agent: "hsa_agent_t", callback: "function*", data: "void*");
        hsa_signal_silent_store_relaxed(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_silent_store_screlease(signal: "hsa_signal_t", value: "hsa_signal_value_t") -> "void";
        hsa_signal_group_create(num_signals: "uint32_t", signals: "const hsa_signal_t*",
            num_consumers: "uint32_t", consumers: "const hsa_agent_t*",
            signal_group: "out hsa_signal_group_t*");
        hsa_signal_group_destroy(signal_group: "hsa_signal_group_t");
        hsa_signal_group_wait_any_scacquire(signal_group: "hsa_signal_group_t",
            conditions: "const hsa_signal_condition_t*", compare_values: "const hsa_signal_value_t*",
            wait_state_hint: "hsa_wait_state_t", signal: "out hsa_signal_t*",
            value: "out hsa_signal_value_t*");
        hsa_signal_group_wait_any_relaxed(signal_group: "hsa_signal_group_t",
            conditions: "const hsa_signal_condition_t*", compare_values: "const hsa_signal_value_t*",
            wait_state_hint: "hsa_wait_state_t", signal: "out hsa_signal_t*",
            value: "out hsa_signal_value_t*");
        hsa_agent_iterate_isas(agent: "hsa_agent_t", callback: "function*", data: "void*");
        hsa_isa_get_info_alt(isa: "hsa_isa_t", attribute: "hsa_isa_info_t", value: "void*");
        hsa_isa_get_exception_policies(isa: "hsa_isa_t", profile: "hsa_profile_t", mask: "out uint16_t*");
        hsa_isa_get_round_method(isa: "hsa_isa_t", fp_type: "hsa_fp_type_t", flush_mode: "hsa_flush_mode_t",
            round_method: "out hsa_round_method_t*");
        hsa_wavefront_get_info(wavefront: "hsa_wavefront_t", attribute: "hsa_wavefront_info_t",
            value: "void*");
        hsa_isa_iterate_wavefronts(isa: "hsa_isa_t", callback: "function*", data: "void*");
        hsa_code_object_get_symbol_from_name(code_object: "hsa_code_object_t", module_name: "const char*",
            symbol_name: "const char*", symbol: "out hsa_code_symbol_t*");
        hsa_code_object_reader_create_from_file(file: "hsa_file_t",
            code_object_reader: "out hsa_code_object_reader_t*");
        hsa_code_object_reader_create_from_memory(code_object: "const void*", size: "size_t",
            code_object_reader: "out hsa_code_object_reader_t*");
        hsa_code_object_reader_destroy(code_object_reader: "hsa_code_object_reader_t");
        hsa_executable_create_alt(profile: "hsa_profile_t",
            default_float_rounding_mode: "hsa_default_float_rounding_mode_t", options: "const char*",
            executable: "out hsa_executable_t*");
        hsa_executable_load_program_code_object(executable: "hsa_executable_t",
            code_object_reader: "hsa_code_object_reader_t", options: "const char*",
            loaded_code_object: "out hsa_loaded_code_object_t*");
        hsa_executable_load_agent_code_object(executable: "hsa_executable_t", agent: "hsa_agent_t",
            code_object_reader: "hsa_code_object_reader_t", options: "const char*",
            loaded_code_object: "out hsa_loaded_code_object_t*");
        hsa_executable_validate_alt(executable: "hsa_executable_t", options: "const char*",
            result: "out uint32_t*");
        hsa_executable_get_symbol_by_name(executable: "hsa_executable_t", symbol_name: "const char*",
            agent: "const hsa_agent_t*", symbol: "out hsa_executable_symbol_t*");
        hsa_executable_iterate_agent_symbols(executable: "hsa_executable_t", agent: "hsa_agent_t",
            callback: "function*", data: "void*");
        hsa_executable_iterate_program_symbols(executable: "hsa_executable_t", callback: "function*",
            data: "void*");
    }
    HsaAmd {
        hsa_amd_coherency_get_type(agent: "hsa_agent_t", r#type: "out hsa_amd_coherency_type_t*");
        hsa_amd_coherency_set_type(agent: "hsa_agent_t", r#type: "hsa_amd_coherency_type_t");
        hsa_amd_profiling_set_profiler_enabled(queue: "hsa_queue_t*", enable: "int");
        hsa_amd_profiling_async_copy_enable(enable: "bool");
        hsa_amd_profiling_get_dispatch_time(agent: "hsa_agent_t", signal: "hsa_signal_t",
            time: "hsa_amd_profiling_dispatch_time_t*");
        hsa_amd_profiling_get_async_copy_time(signal: "hsa_signal_t",
            time: "hsa_amd_profiling_async_copy_time_t*");
        hsa_amd_profiling_convert_tick_to_system_domain(agent: "hsa_agent_t", agent_tick: "uint64_t",
            system_tick: "out uint64_t*");
        hsa_amd_signal_async_handler(signal: "hsa_signal_t", cond: "hsa_signal_condition_t",
            value: "hsa_signal_value_t", handler: "hsa_amd_signal_handler", arg: "void*");
        hsa_amd_async_function(callback: "function*", arg: "void*");
        hsa_amd_signal_wait_any(signal_count: "uint32_t", signals: "hsa_signal_t*",
            conds: "hsa_signal_condition_t*", values: "hsa_signal_value_t*", timeout_hint: "uint64_t",
            wait_hint: "hsa_wait_state_t", satisfying_value: "out hsa_signal_value_t*") -> "uint32_t";
        hsa_amd_queue_cu_set_mask(queue: "const hsa_queue_t*", num_cu_mask_count: "uint32_t",
            cu_mask: "const uint32_t*");
        hsa_amd_memory_pool_get_info(memory_pool: "hsa_amd_memory_pool_t",
            attribute: "hsa_amd_memory_pool_info_t", value: "void*");
        hsa_amd_agent_iterate_memory_pools(agent: "hsa_agent_t", callback: "function*", data: "void*");
        hsa_amd_memory_pool_allocate(memory_pool: "hsa_amd_memory_pool_t", size: "size_t", flags: "uint32_t",
            ptr: "out void**");
        hsa_amd_memory_pool_free(ptr: "void*");
        hsa_amd_memory_async_copy(dst: "void*", dst_agent: "hsa_agent_t", src: "const void*",
            src_agent: "hsa_agent_t", size: "size_t", num_dep_signals: "uint32_t",
            dep_signals: "const hsa_signal_t*", completion_signal: "hsa_signal_t");
        hsa_amd_memory_async_copy_on_engine(dst: "void*", dst_agent: "hsa_agent_t", src: "const void*",
            src_agent: "hsa_agent_t", size: "size_t", num_dep_signals: "uint32_t",
            dep_signals: "const hsa_signal_t*", completion_signal: "hsa_signal_t",
            engine_id: "hsa_amd_sdma_engine_id_t", force_copy_on_sdma: "bool");
        hsa_amd_memory_copy_engine_status(dst_agent: "hsa_agent_t", src_agent: "hsa_agent_t",
            engine_ids_mask: "out uint32_t*");
        hsa_amd_agent_memory_pool_get_info(agent: "hsa_agent_t", memory_pool: "hsa_amd_memory_pool_t",
            attribute: "hsa_amd_agent_memory_pool_info_t", value: "void*");
        hsa_amd_agents_allow_access(num_agents: "uint32_t", agents: "const hsa_agent_t*",
            flags: "const uint32_t*", ptr: "const void*");
        hsa_amd_memory_pool_can_migrate(src_memory_pool: "hsa_amd_memory_pool_t",
            dst_memory_pool: "hsa_amd_memory_pool_t", result: "out bool*");
        hsa_amd_memory_migrate(ptr: "const void*", memory_pool: "hsa_amd_memory_pool_t", flags: "uint32_t");
        hsa_amd_memory_lock(host_ptr: "void*", size: "size_t", agents: "hsa_agent_t*", num_agent: "int",
            agent_ptr: "out void**");
        hsa_amd_memory_unlock(host_ptr: "void*");
        hsa_amd_memory_fill(ptr: "void*", value: "uint32_t", count: "size_t");
        hsa_amd_interop_map_buffer(num_agents: "uint32_t", agents: "hsa_agent_t*",
            interop_handle: "hsa_handle_t", flags: "uint32_t", size: "out size_t*", ptr: "out void**",
            metadata_size: "out size_t*", metadata: "out const void**");
        hsa_amd_interop_unmap_buffer(ptr: "void*");
        hsa_amd_image_create(agent: "hsa_agent_t", image_descriptor: "const hsa_ext_image_descriptor_t*",
            image_layout: "const hsa_amd_image_descriptor_t*", image_data: "const void*",
            access_permission: "hsa_access_permission_t", image: "out hsa_ext_image_t*");
        hsa_amd_pointer_info(ptr: "const void*", info: "hsa_amd_pointer_info_t*", alloc: "function*",
            num_agents_accessible: "out uint32_t*", accessible: "out hsa_agent_t**");
        hsa_amd_pointer_info_set_userdata(ptr: "const void*", userdata: "void*");
        hsa_amd_ipc_memory_create(ptr: "void*", len: "size_t", handle: "hsa_amd_ipc_memory_t*");
        hsa_amd_ipc_memory_attach(handle: "const hsa_amd_ipc_memory_t*", len: "size_t",
            num_agents: "uint32_t", mapping_agents: "const hsa_agent_t*", mapped_ptr: "out void**");
        hsa_amd_ipc_memory_detach(mapped_ptr: "void*");
        hsa_amd_signal_create(initial_value: "hsa_signal_value_t", num_consumers: "uint32_t",
            consumers: "const hsa_agent_t*", attributes: "uint64_t", signal: "out hsa_signal_t*");
        hsa_amd_ipc_signal_create(signal: "hsa_signal_t", handle: "hsa_amd_ipc_signal_t*");
        hsa_amd_ipc_signal_attach(handle: "const hsa_amd_ipc_signal_t*", signal: "out hsa_signal_t*");
        hsa_amd_register_system_event_handler(callback: "hsa_amd_system_event_callback_t", data: "void*");
        hsa_amd_queue_intercept_create(agent_handle: "hsa_agent_t", size: "uint32_t",
            r#type: "hsa_queue_type32_t", callback: "function*", data: "void*",
            private_segment_size: "uint32_t", group_segment_size: "uint32_t", queue: "out hsa_queue_t**");
        hsa_amd_queue_intercept_register(queue: "hsa_queue_t*", callback: "hsa_amd_queue_intercept_handler",
            user_data: "void*");
        hsa_amd_queue_set_priority(queue: "hsa_queue_t*", priority: "hsa_amd_queue_priority_t");
        hsa_amd_memory_async_copy_rect(dst: "const hsa_pitched_ptr_t*", dst_offset: "const hsa_dim3_t*",
            src: "const hsa_pitched_ptr_t*", src_offset: "const hsa_dim3_t*", range: "const hsa_dim3_t*",
            copy_agent: "hsa_agent_t", dir: "hsa_amd_copy_direction_t", num_dep_signals: "uint32_t",
            dep_signals: "const hsa_signal_t*", completion_signal: "hsa_signal_t");
        hsa_amd_runtime_queue_create_register(callback: "hsa_amd_runtime_queue_notifier", user_data: "void*");
        hsa_amd_memory_lock_to_pool(host_ptr: "void*", size: "size_t", agents: "hsa_agent_t*",
            num_agent: "int", pool: "hsa_amd_memory_pool_t", flags: "uint32_t", agent_ptr: "out void**");
        hsa_amd_register_deallocation_callback(ptr: "void*", callback: "hsa_amd_deallocation_callback_t",
            user_data: "void*");
        hsa_amd_deregister_deallocation_callback(ptr: "void*", callback: "hsa_amd_deallocation_callback_t");
        hsa_amd_signal_value_pointer(signal: "hsa_signal_t", value_ptr: "out volatile hsa_signal_value_t**");
        hsa_amd_svm_attributes_set(ptr: "void*", size: "size_t",
            attribute_list: "hsa_amd_svm_attribute_pair_t*", attribute_count: "size_t");
        hsa_amd_svm_attributes_get(ptr: "void*", size: "size_t",
            attribute_list: "hsa_amd_svm_attribute_pair_t*", attribute_count: "size_t");
        hsa_amd_svm_prefetch_async(ptr: "void*", size: "size_t", agent: "hsa_agent_t",
            num_dep_signals: "uint32_t", dep_signals: "const hsa_signal_t*",
            completion_signal: "hsa_signal_t");
        hsa_amd_spm_acquire(preferred_agent: "hsa_agent_t");
        hsa_amd_spm_release(preferred_agent: "hsa_agent_t");
        hsa_amd_spm_set_dest_buffer(preferred_agent: "hsa_agent_t", size_in_bytes: "size_t",
            timeout: "out uint32_t*", size_copied: "out uint32_t*", dest: "void*", is_data_loss: "out bool*");
        hsa_amd_queue_cu_get_mask(queue: "const hsa_queue_t*", num_cu_mask_count: "uint32_t",
            cu_mask: "uint32_t*");
        hsa_amd_portable_export_dmabuf(ptr: "const void*", size: "size_t", dmabuf: "out int*",
            offset: "out uint64_t*");
        hsa_amd_portable_close_dmabuf(dmabuf: "int");
        hsa_amd_vmem_address_reserve(ptr: "out void**", size: "size_t", address: "uint64_t",
            flags: "uint64_t");
        hsa_amd_vmem_address_free(ptr: "void*", size: "size_t");
        hsa_amd_vmem_handle_create(pool: "hsa_amd_memory_pool_t", size: "size_t",
            r#type: "hsa_amd_memory_type_t", flags: "uint64_t",
            memory_handle: "out hsa_amd_vmem_alloc_handle_t*");
        hsa_amd_vmem_handle_release(memory_handle: "hsa_amd_vmem_alloc_handle_t");
        hsa_amd_vmem_map(va: "void*", size: "size_t", in_offset: "size_t",
            memory_handle: "hsa_amd_vmem_alloc_handle_t", flags: "uint64_t");
        hsa_amd_vmem_unmap(va: "void*", size: "size_t");
        hsa_amd_vmem_set_access(va: "void*", size: "size_t", desc: "const hsa_amd_memory_access_desc_t*",
            desc_cnt: "size_t");
        hsa_amd_vmem_get_access(va: "void*", perms: "out hsa_access_permission_t*",
            agent_handle: "hsa_agent_t");
        hsa_amd_vmem_export_shareable_handle(dmabuf_fd: "out int*", handle: "hsa_amd_vmem_alloc_handle_t",
            flags: "uint64_t");
        hsa_amd_vmem_import_shareable_handle(dmabuf_fd: "int", handle: "out hsa_amd_vmem_alloc_handle_t*");
        hsa_amd_vmem_retain_alloc_handle(handle: "out hsa_amd_vmem_alloc_handle_t*", addr: "void*");
        hsa_amd_vmem_get_alloc_properties_from_handle(alloc_handle: "hsa_amd_vmem_alloc_handle_t",
            pool: "out hsa_amd_memory_pool_t*", r#type: "out hsa_amd_memory_type_t*");
        hsa_amd_agent_set_async_scratch_limit(agent: "hsa_agent_t", threshold: "size_t");
    }
    HsaImage {
        hsa_ext_image_get_capability(agent: "hsa_agent_t", geometry: "hsa_ext_image_geometry_t",
            image_format: "const hsa_ext_image_format_t*", capability_mask: "out uint32_t*");
        hsa_ext_image_data_get_info(agent: "hsa_agent_t",
            image_descriptor: "const hsa_ext_image_descriptor_t*",
            access_permission: "hsa_access_permission_t", image_data_info: "hsa_ext_image_data_info_t*");
        hsa_ext_image_create(agent: "hsa_agent_t", image_descriptor: "const hsa_ext_image_descriptor_t*",
            image_data: "const void*", access_permission: "hsa_access_permission_t",
            image: "out hsa_ext_image_t*");
        hsa_ext_image_import(agent: "hsa_agent_t", src_memory: "const void*", src_row_pitch: "size_t",
            src_slice_pitch: "size_t", dst_image: "hsa_ext_image_t",
            image_region: "const hsa_ext_image_region_t*");
        hsa_ext_image_export(agent: "hsa_agent_t", src_image: "hsa_ext_image_t", dst_memory: "void*",
            dst_row_pitch: "size_t", dst_slice_pitch: "size_t",
            image_region: "const hsa_ext_image_region_t*");
        hsa_ext_image_copy(agent: "hsa_agent_t", src_image: "hsa_ext_image_t",
            src_offset: "const hsa_dim3_t*", dst_image: "hsa_ext_image_t", dst_offset: "const hsa_dim3_t*",
            range: "const hsa_dim3_t*");
        hsa_ext_image_clear(agent: "hsa_agent_t", image: "hsa_ext_image_t", data: "const void*",
            image_region: "const hsa_ext_image_region_t*");
        hsa_ext_image_destroy(agent: "hsa_agent_t", image: "hsa_ext_image_t");
        hsa_ext_sampler_create(agent: "hsa_agent_t",
            sampler_descriptor: "const hsa_ext_sampler_descriptor_t*", sampler: "out hsa_ext_sampler_t*");
        hsa_ext_sampler_destroy(agent: "hsa_agent_t", sampler: "hsa_ext_sampler_t");
        hsa_ext_image_get_capability_with_layout(agent: "hsa_agent_t", geometry: "hsa_ext_image_geometry_t",
            image_format: "const hsa_ext_image_format_t*", image_data_layout: "hsa_ext_image_data_layout_t",
            capability_mask: "out uint32_t*");
        hsa_ext_image_data_get_info_with_layout(agent: "hsa_agent_t",
            image_descriptor: "const hsa_ext_image_descriptor_t*",
            access_permission: "hsa_access_permission_t", image_data_layout: "hsa_ext_image_data_layout_t",
            image_data_row_pitch: "size_t", image_data_slice_pitch: "size_t",
            image_data_info: "hsa_ext_image_data_info_t*");
        hsa_ext_image_create_with_layout(agent: "hsa_agent_t",
            image_descriptor: "const hsa_ext_image_descriptor_t*", image_data: "const void*",
            access_permission: "hsa_access_permission_t", image_data_layout: "hsa_ext_image_data_layout_t",
            image_data_row_pitch: "size_t", image_data_slice_pitch: "size_t", image: "out hsa_ext_image_t*");
    }
}

-- count by queue
SELECT queue_id, count(*) FROM kernels GROUP BY queue_id;
-- filter by name and duration
SELECT dispatch_id, start, duration FROM kernels WHERE name LIKE '%gemm%' AND duration > 250000;
-- ten longest kernels
SELECT name, duration FROM kernels ORDER BY duration DESC LIMIT 10;
-- statistics by kernel name
SELECT name, count(*), sum(duration), avg(duration), max(duration) FROM kernels GROUP BY name;
-- statistics by API function
SELECT category, name, count(*), sum(duration) FROM regions GROUP BY category, name;
-- top_kernels
SELECT * FROM top_kernels;
-- launch latency, calls joined to kernels
SELECT k.name, avg(k.start - r."end") FROM kernels k JOIN regions r ON r.stack_id = k.stack_id AND r.guid = k.guid GROUP BY k.name;
-- kernels per marker, through their calls
SELECT r.parent_stack_id, count(*), sum(k.duration) FROM regions r JOIN kernels k USING (guid, stack_id) GROUP BY 1;
-- dispatches joined to their events, on base tables
SELECT count(DISTINCT e.stack_id) FROM rocpd_kernel_dispatch d JOIN rocpd_event e ON e.id = d.event_id;
-- filter on arguments
SELECT count(*) FROM region_args WHERE name = 'event';
-- group a base table
SELECT kernel_id, sum("end" - start) FROM rocpd_kernel_dispatch GROUP BY kernel_id;
-- every column of one function's calls
SELECT * FROM regions WHERE name = 'hipEventRecord';

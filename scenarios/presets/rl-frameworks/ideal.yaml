# A framework that costs nothing but the traffic of its refit, and whose trainer is as fast as pretraining.
colocated_memory_utilization: 0.6
sleep_level: 2
in_flight_updates: true
host_bandwidth: 25 GB/s       # assumed: half of PCIe 5.0 x16, as two chips share a switch
bucket_size: 2 GiB
trainer_efficiency: 1
trainer_host: 1

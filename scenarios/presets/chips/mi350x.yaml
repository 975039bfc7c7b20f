# AMD Instinct MI350X: an MI355X that is cooled by air, at a lower clock
flops: 2300 TFLOP/s           # assumed: commonly quoted, and not checked against the data sheet
fp8_flops: 4600 TFLOP/s       # assumed, likewise
memory: 287.98 GiB            # assumed: an MI355X's
memory_bandwidth: 8 TB/s      # assumed, likewise
power: 1000 W                 # assumed: commonly quoted
library_memory: 20 GB         # fitted to what the driver reports in use on MI325X and MI355X, in Megatron

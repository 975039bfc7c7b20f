# Baidu Tianchi 256: 256 Kunlun P800s in one domain, on an assumed topology
warning: >-
  Tianchi's topology and link bandwidth are unpublished; tianchi-256 assumes one non-blocking switch layer at 200 GB/s
  a chip, so these results describe that assumption and not the product
chip: kunlun-p800             # Baidu World 2025
library: nccl                 # assumed: there is no model of Baidu's own library
cooling: tianchi-256
packaging:
  node: 4                     # assumed: the trays of the 64-card Kunlun supernode (kunlunxin.com/news/4541.html)
  rack: 64                    # assumed, likewise
  racks_per_cdu: 4            # assumed: one loop for the supernode
fabric:
  - kind: switch              # assumed
    size: 256                 # Baidu World 2025
    chip_bandwidth: 200 GB/s  # assumed: this figure circulates, with no direction stated
    cables: 8                 # assumed
    planes: 8                 # assumed: the 64-card supernode has 8 switch trays
    latency: 0.5 us           # assumed
    technology: xpu-link
  - kind: fat-tree            # assumed
    bandwidth: 400 Gb/s       # assumed: the 64-card supernode has a NIC of up to 400 Gb/s for each card
    rails: 8                  # assumed
    radix: 64                 # assumed
    latency: 1 us             # assumed
    technology: roce
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

# Servers of 8 PCIe cards with no other link between them, joined by RoCE
# A common layout rather than one product, so all of it is assumed. The two sockets count as one root complex, and a
# NIC's traffic does not share the card's PCIe link.
chip: h100-pcie
library: nccl
packaging:
  node: 8
  rack: 32
fabric:
  - kind: pcie-tree
    size: 8
    leaf: 2                   # 2 cards on each of 4 switches
    bandwidth: 63 GB/s        # PCIe 5.0 x16
    latency: 0.3 us           # about 600 ns through one switch
    technology: pcie
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 200 Gb/s       # one NIC of 400 Gb/s for each switch, so half of one for each card
    radix: 64
    latency: 1 us
    technology: roce
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

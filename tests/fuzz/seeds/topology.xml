<system><cpu><pci busid="1" class="0x060400">
<pci busid="2" class="0x030200" link_speed="16.0 GT/s" link_width="16"><gpu dev="0" sm="80"><nvlink target="3" count="4" tclass="0x030200"/></gpu></pci>
<pci busid="3"><gpu dev="1" sm="80"><nvlink target="9" count="2" tclass="0x068000"/></gpu></pci>
<pci busid="4" class="0x020700"><nic><net speed="200000"/></nic></pci></pci></cpu></system>

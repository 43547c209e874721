<?xml version="1.0" encoding="UTF-8"?>
<!-- narrowcast_kernel.sv as Vitis sees it. The host drives its registers itself. -->
<root versionMajor="1" versionMinor="6">
  <kernel name="narrowcast_kernel" language="ip_c" vlnv="narrowcast:kernel:narrowcast_kernel:1.0"
          attributes="" preferredWorkGroupSizeMultiple="0" workGroupSize="1" interrupt="true"
          hwControlProtocol="user_managed">
    <ports>
      <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" portType="addressable"
            base="0x0"/>
      <port name="m_axi_gmem" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="512"
            portType="addressable" base="0x0"/>
    </ports>
    <args>
      <arg name="input_address" id="0" addressQualifier="1" port="m_axi_gmem" size="0x8"
           offset="0x30" hostOffset="0x0" hostSize="0x8" type="void*"/>
      <arg name="input_bytes" id="1" addressQualifier="0" port="s_axi_control" size="0x4"
           offset="0x38" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
      <arg name="output_address" id="2" addressQualifier="1" port="m_axi_gmem" size="0x8"
           offset="0x40" hostOffset="0x0" hostSize="0x8" type="void*"/>
      <arg name="output_capacity" id="3" addressQualifier="0" port="s_axi_control" size="0x4"
           offset="0x48" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
    </args>
  </kernel>
</root>

// The xrt device on XRT's no-op driver, which keeps buffers but runs no kernel. The bitstream is
// metadata alone, around the kernel.xml that Vitis would get.
#include <gmock/gmock.h>
#include <unistd.h>
#include <xclbin.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "narrowcast/link/backend.h"
#include "narrowcast/link/xrt/card.h"

namespace narrowcast {
namespace {

namespace fs = std::filesystem;

template <class T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string metadata(const std::string& kernel_name) {
  std::ifstream file(KERNEL_XML_PATH);
  std::string xml(std::istreambuf_iterator<char>(file), {});
  xml = xml.substr(0, xml.find("</kernel>")).substr(xml.find("<kernel "));
  xml.replace(xml.find("narrowcast_kernel"), std::strlen("narrowcast_kernel"), kernel_name);
  return R"(<project name="test"><platform><device><core target="bitstream">)" + xml +
         R"(<instance name="first"><addrRemap base="0x10000" port="s_axi_control"/></instance>)"
         "</kernel></core></device></platform></project>";
}

void write_bitstream(const fs::path& path, const std::string& kernel_name) {
  ip_layout kernels = {1, {{.m_type = IP_KERNEL, .m_base_address = 0x10000}}};
  kernels.m_ip_data[0].properties = AP_CTRL_NONE << IP_CONTROL_SHIFT;
  std::ranges::copy(kernel_name + ":first", kernels.m_ip_data[0].m_name);
  mem_topology banks = {1, {{.m_type = MEM_DDR4, .m_used = 1, .m_size = 1 << 20}}};
  const std::pair<uint32_t, std::string> sections[] = {
      {EMBEDDED_METADATA, metadata(kernel_name)},
      {IP_LAYOUT, raw(kernels)},
      {MEM_TOPOLOGY, raw(banks)},
      {CONNECTIVITY, raw(int32_t{2}) + raw(connection{0, 0, 0}) + raw(connection{2, 0, 0})}};

  const size_t head_bytes = offsetof(axlf, m_sections);
  const size_t start = head_bytes + std::size(sections) * sizeof(axlf_section_header);
  std::string table;
  std::string body;
  for (const auto& [kind, bytes] : sections) {
    table += raw(axlf_section_header{kind, {}, start + body.size(), bytes.size()});
    body += bytes + std::string(-bytes.size() % 8, '\0');
  }
  axlf head = {"xclbin2", -1};
  head.m_header.m_length = start + body.size();
  head.m_header.m_numSections = std::size(sections);
  head.m_header.uuid[0] = 1;
  std::ofstream(path, std::ios::binary) << raw(head).substr(0, head_bytes) << table << body;
}

class Xrt : public ::testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder_);
    fs::create_directory_symlink(fs::path(XRT_NOOP_PATH).parent_path(), folder_ / "lib");
    setenv("XILINX_XRT", folder_.c_str(), 1);
    setenv("XCL_EMULATION_MODE", "noop", 1);
    write_bitstream(bitstream_, "narrowcast_kernel");
  }
  void TearDown() override { fs::remove_all(folder_); }

  static void expect_refusal(const std::string& unit, const std::string& words) {
    EXPECT_THAT([&] { link::open_xrt(unit); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(words)));
  }

  fs::path folder_ = ::testing::TempDir() + "narrowcast_xrt_" + std::to_string(getpid());
  std::string bitstream_ = folder_ / "unit.xclbin";
};

TEST_F(Xrt, OpensTheKernelAndKeepsItsBuffers) {
  const auto card = hardware::open_xrt_card("0:" + bitstream_);
  EXPECT_EQ(card->description(), "xrt:0 (" + bitstream_ + ")");
  for (const size_t size : {0, 4096, 100'000, 5}) {
    card->send_input(std::vector<std::byte>(size));
    card->reserve_output(size);
    EXPECT_EQ(card->receive_output(size).size(), size);
  }
}

TEST_F(Xrt, SaysWhatIsWrong) {
  expect_refusal("", "xrt:FILE.xclbin");
  expect_refusal("absent.xclbin", "cannot read absent.xclbin");
  expect_refusal(bitstream_, "cannot reach the kernel's registers");  // this driver has none
  write_bitstream(bitstream_, "adder");
  expect_refusal(bitstream_, "no narrowcast_kernel");
}

}  // namespace
}  // namespace narrowcast

#include <fmt/core.h>

#include "formats/files.hpp"
#include "formats/model_file.hpp"
#include "formats/npy.hpp"
#include "formats/yaml.hpp"
#include "model/helpers.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string contents_of(const fs::path& path) {
  InputFile file(path);
  return file.read_text(file.remaining(), "everything");
}

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

std::string npy_bytes(const std::string& descr, const std::string& shape, const std::string& data,
                      const std::string& fortran_order = "False") {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}  \n", descr, fortran_order, shape);
  return "\x93NUMPY\x01\x00"s + bytes_of<std::uint16_t>({static_cast<std::uint16_t>(header.size())}) +
         header + data;
}

std::vector<double> elements(const HostTensor& tensor) {
  std::vector<double> values(static_cast<std::size_t>(tensor.size()));
  for (Index i = 0; double& value : values) value = tensor.at(i++);
  return values;
}

ModelFile small_model() {
  return {.description = describe("{input: [2], layers: [{type: dense, name: head, units: 2}]}"),
          .task = yaml("classify"),
          .preprocessing = yaml("normalize: {mean: [0.25], std: 0.5}"),
          .classes = {"null", "猫, \"cat\""},
          .tensors = {{"head.weight", random_tensor({2, 2}, 1)}, {"head.bias", random_tensor({2}, 2)}}};
}

struct Scratch : TempFolder {
  /// Every shortened copy is refused by name. A copy with one byte changed is too, or else it reads.
  void check_damage(const fs::path& whole, const std::function<void(const fs::path&)>& read) {
    const std::string bytes = contents_of(whole);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      check_error([&] { read(write("damaged", bytes.substr(0, at))); }, "damaged", Fault::data);
      for (const char replacement : {'\xff', '9', '['}) {
        std::string changed = bytes;
        changed[at] = replacement;
        try {
          read(write("damaged", changed));
        } catch (const Error&) {
          check_error([] { throw; }, "damaged", Fault::data);
        }
      }
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(formats, Scratch)

BOOST_AUTO_TEST_CASE(safetensors_round_trip) {
  const NamedTensors tensors = {{"a", random_tensor({3}, 1, 0, 255, DType::u8)},
                                {"b", random_tensor({2, 3}, 2)},
                                {"half", random_tensor({1}, 3, -1, 1, DType::bf16)},
                                {"empty", HostTensor::zeros({0, 2})},
                                {"scalar", HostTensor::filled({}, -7, DType::i32)}};
  write_safetensors(path() / "t", tensors, {{"note", "é"}});
  const Safetensors back = read_safetensors(path() / "t");
  BOOST_TEST((back.tensors == tensors));
  BOOST_TEST(back.metadata.at("note") == "é");
}

BOOST_AUTO_TEST_CASE(open_safetensors_outlive_their_name_and_notice_a_shrunken_file) {
  const NamedTensors tensors = {{"a", random_tensor({5000}, 1)}, {"b", random_tensor({5000}, 2)}};
  write_safetensors(path() / "t", tensors);
  const LazyTensors replaced = open_safetensors(path() / "t").tensors;
  write_safetensors(path() / "t", {{"a", tensors.at("b")}});
  for (const char* name : {"b", "a", "b"}) BOOST_TEST((replaced.at(name).get() == tensors.at(name)));

  const LazyTensors shrunken = open_safetensors(path() / "t").tensors;
  fs::resize_file(path() / "t", 100);
  check_error([&] { std::ignore = shrunken.at("a").get(); }, "has shrunk", Fault::data);
}

BOOST_AUTO_TEST_CASE(safetensors_of_other_writers_are_converted) {
  const std::string header = R"({"count": {"dtype": "I64", "shape": [], "data_offsets": [8, 16]},
                                 "wide": {"dtype": "F64", "shape": [1], "data_offsets": [0, 8]}})";
  const std::string data = bytes_of<double>({0.5}) + bytes_of<std::int64_t>({-3});
  const NamedTensors tensors = read_safetensors(write("t", safetensors_bytes(header, data))).tensors;
  BOOST_TEST((tensors.at("count") == HostTensor::filled({}, -3, DType::i32)));
  BOOST_TEST((tensors.at("wide") == HostTensor::filled({1}, 0.5)));
}

BOOST_AUTO_TEST_CASE(inconsistent_safetensors_are_refused) {
  const auto entry = [](const char* dtype, const char* shape, const char* offsets) {
    return fmt::format(R"("t": {{"dtype": "{}", "shape": [{}], "data_offsets": [{}]}})", dtype, shape,
                       offsets);
  };
  const std::map<std::string, std::string> cases = {
      {entry("F32", "1", "0, 4"), "4 bytes follow"},
      {entry("F32", "1", "4, 8"), "does not start where"},
      {entry("F32", "1", "0, 8"), "offsets that do not fit"},
      {entry("F32", "-2", "0, 8"), "lacks a valid"},
      {entry("F32", "1000000000000", "0, 4000000000000"), "cut short"},
      {entry("F32", "4294967296, 4294967296", "0, 0"), "tensor \"t\": "},
      {entry("F8_E5M2", "8", "0, 8"), "unsupported type F8_E5M2"},
      {entry("I64", "", "0, 8"), "does not fit 32 bits"},
      {entry("F32", "2", "0, 8") + "," + entry("F32", "2", "0, 8"), "twice"},
      {entry("F32", "[[2]]", "0, 8"), "nested too deeply"},
      {entry("F32", "2", "0, 8") + R"(, "u": 1)", "tensor \"u\" lacks a valid"},
      {R"("__metadata__": {"a": 1})", "must consist of strings"},
  };
  for (const auto& bad : cases) {
    const fs::path file = write("t", safetensors_bytes(fmt::format("{{{}}}", bad.first), "12345678"));
    check_error([&] { std::ignore = read_safetensors(file); }, bad.second, Fault::data);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_write_leaves_nothing_behind) {
  write("taken/file", "kept");
  check_error([&] { write_atomically(path() / "taken", "new"); }, "taken: cannot write it", Fault::other);
  const LazyTensor lost{.shape = {1}, .fill = [](auto /*target*/) { throw Error(Fault::backend, "lost"); }};
  check_error([&] { stream_safetensors(path() / "t", {{{"a", lost}}}); }, "lost", Fault::backend);
  BOOST_TEST(std::distance(fs::directory_iterator(path()), {}) == 1);
}

BOOST_AUTO_TEST_CASE(model_file_round_trip) {
  const ModelFile model = small_model();
  write_model_file(path() / "m", model);
  const ModelFile back = read_model_file(path() / "m", layer_registry());
  BOOST_TEST(back.description.layers.at(0).name == "head");
  BOOST_TEST(back.task.text == "classify");
  BOOST_TEST(back.classes == model.classes);
  BOOST_TEST(Options(back.preprocessing).section("normalize").get<double>("std") == 0.5);
  BOOST_TEST((back.tensors == model.tensors));
  check_damage(path() / "m",
               [](const fs::path& file) { std::ignore = read_model_file(file, layer_registry()); });
}

BOOST_AUTO_TEST_CASE(newer_and_plain_files_are_no_models) {
  const auto read = [&] { std::ignore = read_model_file(path() / "m", layer_registry()); };
  write_safetensors(path() / "m", {}, {{"lamina.version", "2"}, {"lamina.model", "]"}});
  check_error(read, "m: it has format version 2", Fault::data);
  write_safetensors(path() / "m", {});
  check_error(read, "no Lamina model", Fault::data);
}

BOOST_AUTO_TEST_CASE(npy_round_trip) {
  for (const Shape& shape : {Shape{}, Shape{0}, Shape{2, 1, 3}, Shape{2}}) {
    const HostTensor tensor = random_tensor(shape, 1);
    write_npy(path() / "a", tensor);
    BOOST_TEST((read_npy(path() / "a") == tensor));
  }
  const std::string bytes = contents_of(path() / "a");
  BOOST_TEST(bytes.starts_with(
      "\x93NUMPY\x01\x00\x76\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }"s));
  BOOST_TEST(bytes.at(127) == '\n');
  check_damage(path() / "a", [](const fs::path& file) { std::ignore = read_npy(file); });
}

BOOST_AUTO_TEST_CASE(npy_in_other_orders_is_converted) {
  const HostTensor by_columns =
      read_npy(write("a", npy_bytes("'<f8'", "(2, 3)", bytes_of<double>({1, 4, 2, 5, 3, 6}), "True")));
  BOOST_TEST(elements(by_columns) == (std::vector<double>{1, 2, 3, 4, 5, 6}));
  BOOST_TEST(by_columns.shape == (Shape{2, 3}));
  const HostTensor big_endian = read_npy(write("a", npy_bytes("'>i2'", "(2,)", "\x01\x02\xff\xfe")));
  BOOST_TEST(elements(big_endian) == (std::vector<double>{258, -2}));
}

BOOST_AUTO_TEST_CASE(unusable_npy_is_refused) {
  const std::map<std::string, std::string> cases = {
      {"PK\x03\x04 an archive", "not a .npy file"},
      {npy_bytes("'|O'", "(1,)", ""), "\"|O\" is not supported"},
      {npy_bytes("[('a', '<f4')]", "(1,)", "1234"), "must be a string"},
      {npy_bytes("'<f4'", "(1000000, 1000000)", ""), "cut short"},
      {npy_bytes("'<f4'", "()", "12345"), "1 bytes follow"},
  };
  for (const auto& bad : cases) {
    check_error([&] { std::ignore = read_npy(write("a", bad.first)); }, bad.second, Fault::data);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test

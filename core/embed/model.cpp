#include <fmt/core.h>

#include <lamina/model.hpp>

#include "embed/loaded_model.hpp"

namespace lamina {

Model::Model(const std::filesystem::path& file, const ModelOptions& options)
    : loaded_(std::make_unique<Loaded>(file, options)) {}

Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

Model::Loaded& Model::loaded() const {
  if (!loaded_) throw Error(Fault::usage, "the model has been moved elsewhere");
  return *loaded_;
}

Answer Model::predict(Input input) {
  Loaded& model = loaded();
  return model.answer(model.prepare(std::move(input)));
}

std::string Model::task() const { return loaded().runner().recipe().task_name; }

std::vector<std::string> Model::class_names() const { return loaded().runner().recipe().data.classes; }

std::vector<Shape> Model::input_shapes() const {
  std::vector<Shape> shapes = batch_shapes(loaded().runner().recipe().description, 1, 0);
  for (Shape& shape : shapes) shape.erase(shape.begin());
  return shapes;
}

std::vector<std::string> Model::devices() const {
  std::vector<std::string> lines;
  for (const Target& target : loaded().runner().targets())
    lines.push_back(fmt::format("{}: {}", target.name, target.device->description()));
  return lines;
}

}  // namespace lamina

// Loads and runs models with cv::dnn::Net.

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/dnn.hpp>

#include "errors.hpp"
#include "tensors.hpp"

namespace opsieve::opencv {
namespace {

using plugin::Error;

/// The new importer swallows its errors, and gives an empty Net.
std::string swallowed;

int note_error(int /*code*/, const char* /*function*/, const char* message, const char* file, int /*line*/,
               void* /*user*/) {
  if (cv::getThreadNum() == 0) swallowed = describe(file, message);
  return 0;
}

/// Throws an Error in place of any error of OpenCV.
void translated(const auto& body) {
  try {
    body();
  } catch (const cv::Exception& error) {
    throw classify(error);
  } catch (const std::bad_alloc& error) {
    throw Error{OPSIEVE_OUT_OF_MEMORY, error.what()};
  } catch (const std::exception& error) {
    throw Error{OPSIEVE_REFUSED, error.what()};
  }
}

class Model {
 public:
  Model(std::string_view onnx, const OpsieveSettings& settings)
      : onnx_(onnx),
        ends_(read_ends(onnx)),
        classic_(settings.configuration == 1),
        fusion_(*settings.disabled_passes == nullptr) {
    if (cv::getNumThreads() != settings.threads) cv::setNumThreads(settings.threads);
    on_either_engine([] {});
  }

  const std::vector<OpsieveTensor>& run(const OpsieveTensor* inputs, size_t count) {
    if (count != ends_.input_names.size())
      throw Error{OPSIEVE_REFUSED, "the model has another number of inputs"};
    on_either_engine([&] {
      for (size_t i = 0; i < count; ++i) net_->setInput(to_mat(inputs[i]), ends_.input_names[i]);
      results_.clear();
      net_->forward(results_, ends_.output_names);
      outputs_.clear();
      shapes_.resize(results_.size());
      for (size_t i = 0; i < results_.size(); ++i)
        outputs_.push_back(to_tensor(results_[i], ends_.outputs.at(i), shapes_[i]));
    });
    return outputs_;
  }

 private:
  // The importers say with assertions which forms they know, so any error of theirs means unsupported.
  void import() {
    swallowed = "an operator is missing";
    try {
      net_ = cv::dnn::readNetFromONNX(onnx_.data(), onnx_.size(),
                                      classic_ ? cv::dnn::ENGINE_CLASSIC : cv::dnn::ENGINE_NEW);
    } catch (const cv::Exception& error) {
      const Error known = classify(error);
      throw Error{known.status == OPSIEVE_REFUSED ? OPSIEVE_UNSUPPORTED : known.status, known.what()};
    }
    if (net_->empty()) throw Error{OPSIEVE_UNSUPPORTED, "the importer gave up: " + swallowed};
    if (!fusion_) net_->enableFusion(false);
  }

  /// The classic engine is kept for older models, and no longer grows. What it turns down goes to the new
  /// one.
  void on_either_engine(const auto& work) {
    try {
      translated([&] {
        if (!net_) import();
        work();
      });
    } catch (const Error& failure) {
      if (!classic_ || failure.status == OPSIEVE_OUT_OF_MEMORY) throw;
      classic_ = false;
      net_.reset();
      on_either_engine(work);
    }
  }

  std::string_view onnx_;
  Ends ends_;
  bool classic_;
  bool fusion_;
  std::optional<cv::dnn::Net> net_;
  std::vector<cv::Mat> results_;
  std::vector<std::vector<int64_t>> shapes_;
  std::vector<OpsieveTensor> outputs_;
};

OpsieveStatus start(const char* /*library*/, const char* const* /*options*/, OpsieveInfo* /*info*/) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  cv::redirectError(note_error);
  return OPSIEVE_OK;
}

constexpr OpsieveTarget kCalls = plugin::target_of<Model>(0, start);

}  // namespace
}  // namespace opsieve::opencv

const OpsieveTarget* opsieve_target() { return &opsieve::opencv::kCalls; }

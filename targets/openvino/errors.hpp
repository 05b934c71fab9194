#pragma once

#include <openvino/c/ov_common.h>
#include <opsieve/target.h>

#include <string>
#include <string_view>

namespace opsieve::openvino {

/// Unsupported, out of memory or refused.
OpsieveStatus classify(ov_status_e code, std::string_view message);

/// The front end goes on after a node has failed, and lists the failures by operator. This is the part for
/// the earliest node in `onnx` that it does not call unsupported, or all of a message that has no such part.
std::string_view first_refusal(std::string_view message, std::string_view onnx);

/// The message without the layers that pass it on.
std::string root_cause(std::string_view message);

}  // namespace opsieve::openvino

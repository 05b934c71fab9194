#include "fuzz/message_mutator.hpp"

#include <google/protobuf/message.h>
#include <google/protobuf/reflection.h>
#include <google/protobuf/text_format.h>

#include <cfloat>
#include <cmath>
#include <cstring>
#include <memory>

#include "base/random.hpp"
#include "fuzz/harness.hpp"
#include "graph/text_message.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace opsieve::harness {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

/// One value of a message.
struct Place {
  pb::Message* owner;
  const Field* field;
  int index;  ///< -1 unless the field is repeated

  const pb::Reflection& reflection() const { return *owner->GetReflection(); }
  pb::Message& message() const {
    return index < 0 ? *reflection().MutableMessage(owner, field)
                     : *reflection().MutableRepeatedMessage(owner, field, index);
  }
};
using Places = std::vector<Place>;

void collect(pb::Message& message, Places& places) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const Field* field : fields) {
    const int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 1;
    const bool nested = field->cpp_type() == Field::CPPTYPE_MESSAGE;
    // A long list of values must not draw every change to itself.
    for (int index = 0; index < (nested ? count : std::min(count, 16)); ++index) {
      const Place place{&message, field, field->is_repeated() ? index : -1};
      places.push_back(place);
      if (nested) collect(place.message(), places);
    }
  }
}

Places places_in(pb::Message& message) {
  Places places;
  collect(message, places);
  return places;
}

/// The members of Reflection for one type of value.
template <class Value>
struct Access {
  Value (pb::Reflection::*get_one)(const pb::Message&, const Field*) const;
  void (pb::Reflection::*set_one)(pb::Message*, const Field*, Value) const;

  auto list(const Place& at) const {
    return at.reflection().GetMutableRepeatedFieldRef<Value>(at.owner, at.field);
  }
  Value get(const Place& at) const {
    return at.index < 0 ? (at.reflection().*get_one)(*at.owner, at.field) : list(at).Get(at.index);
  }
  void set(const Place& at, const Value& value) const {
    at.index < 0 ? (at.reflection().*set_one)(at.owner, at.field, value) : list(at).Set(at.index, value);
  }
};

/// For any field that holds no message.
void visit_access(const Field& field, const auto& visit) {
  using R = pb::Reflection;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return visit(Access<int32_t>{&R::GetInt32, &R::SetInt32});
    case Field::CPPTYPE_INT64:
      return visit(Access<int64_t>{&R::GetInt64, &R::SetInt64});
    case Field::CPPTYPE_UINT32:
      return visit(Access<uint32_t>{&R::GetUInt32, &R::SetUInt32});
    case Field::CPPTYPE_UINT64:
      return visit(Access<uint64_t>{&R::GetUInt64, &R::SetUInt64});
    case Field::CPPTYPE_FLOAT:
      return visit(Access<float>{&R::GetFloat, &R::SetFloat});
    case Field::CPPTYPE_DOUBLE:
      return visit(Access<double>{&R::GetDouble, &R::SetDouble});
    case Field::CPPTYPE_BOOL:
      return visit(Access<bool>{&R::GetBool, &R::SetBool});
    case Field::CPPTYPE_ENUM:
      return visit(Access<int32_t>{&R::GetEnumValue, &R::SetEnumValue});
    default:
      return visit(Access<std::string>{&R::GetString, &R::SetString});
  }
}

/// Changes one value of a message. Values that are not made up come from a donor.
class Mutation {
 public:
  Mutation(Random& random, pb::Message& message, const Places& donor)
      : random_(random), message_(message), places_(places_in(message)), donor_(donor) {}

  void apply() {
    if (places_.empty() || random_.chance(0.1)) return change(added_anywhere());
    const Place at = random_.pick(places_);
    const double kind = random_.unit();
    if (kind < 0.08) return drop(at);
    if (at.index < 0 || kind > 0.3) return change(at);
    const Place other = kind < 0.22 ? added(*at.owner, at.field) : any_of_list(at);
    if (kind < 0.22) copy(at, other);
    if (kind > 0.15) at.reflection().SwapElements(at.owner, at.field, at.index, other.index);
    if (kind < 0.22 && random_.chance(0.5)) change(other);
  }

 private:
  static bool is_message(const Place& at) { return at.field->cpp_type() == Field::CPPTYPE_MESSAGE; }

  Place any_of_list(Place at) {
    at.index = static_cast<int>(random_.below(at.reflection().FieldSize(*at.owner, at.field)));
    return at;
  }

  static Place added(pb::Message& owner, const Field* field) {
    Place at{&owner, field, -1};
    if (!field->is_repeated()) return at;
    at.index = at.reflection().FieldSize(owner, field);
    if (is_message(at)) {
      at.reflection().AddMessage(&owner, field);
    } else {
      visit_access(*field, [&](const auto& access) { access.list(at).Add({}); });
    }
    return at;
  }

  Place added_anywhere() {
    pb::Message* owner = &message_;
    if (!places_.empty()) {
      const Place& near = random_.pick(places_);
      owner = is_message(near) ? &near.message() : near.owner;
    }
    if (owner->GetDescriptor()->field_count() == 0) owner = &message_;
    const pb::Descriptor& type = *owner->GetDescriptor();
    const Field* field = type.field(static_cast<int>(random_.below(type.field_count())));
    places_.clear();  // setting one field of a oneof frees another
    return added(*owner, field);
  }

  void drop(const Place& at) {
    if (at.index < 0 || random_.chance(0.2)) return at.reflection().ClearField(at.owner, at.field);
    for (int index = at.index + 1; index < at.reflection().FieldSize(*at.owner, at.field); ++index)
      at.reflection().SwapElements(at.owner, at.field, index - 1, index);
    at.reflection().RemoveLast(at.owner, at.field);
  }

  static void copy(const Place& from, const Place& to) {
    if (is_message(to)) return to.message().CopyFrom(from.message());
    visit_access(*to.field, [&](const auto& access) { access.set(to, access.get(from)); });
  }

  /// Mostly from the same field; else from any of the same type, as when an output's name becomes an input's.
  bool borrow(const Place& to) {
    const bool same_field = random_.chance(0.7);
    Places fitting;
    for (const Place& from : donor_) {
      const bool same_type = from.field->type() == to.field->type() &&
                             from.field->message_type() == to.field->message_type() &&
                             from.field->enum_type() == to.field->enum_type();
      if (same_field ? from.field == to.field : same_type) fitting.push_back(from);
    }
    if (!fitting.empty()) copy(random_.pick(fitting), to);
    return !fitting.empty();
  }

  void change(const Place& at) {
    if (is_message(at)) {
      if (!borrow(at)) at.message();
      return;
    }
    if (random_.chance(at.field->type() == Field::TYPE_STRING ? 0.85 : 0.2) && borrow(at)) return;
    visit_access(*at.field, [&](const auto& access) {
      const auto old = access.get(at);
      const auto value = changed(old, *at.field);
      access.set(at, value);
      if (!random_.chance(0.3)) return;
      // A size stays valid only if it changes in every shape that has it.
      for (const Place& other : places_) {
        if (other.field == at.field && access.get(other) == old) access.set(other, value);
      }
    });
  }

  int64_t edge_integer() {
    if (random_.chance(0.4)) return random_.between(-2, 9);
    const uint64_t power = uint64_t{1} << random_.pick({4, 7, 8, 16, 24, 27, 30, 31, 32, 39, 40, 62, 63, 63});
    return static_cast<int64_t>((random_.chance(0.2) ? -power : power) + random_.between(-1, 1));
  }

  double edge_real() {
    const auto size = random_.pick<double>(
        {0, 0.5, 1e-3, 1e-30, FLT_TRUE_MIN, DBL_TRUE_MIN, 65504, 1e30, FLT_MAX, DBL_MAX, INFINITY, NAN});
    if (random_.chance(0.3)) return static_cast<double>(edge_integer());
    return random_.chance(0.3) ? -size : size;
  }

  template <class Value>
  Value changed(Value old, const Field& field) {
    if constexpr (std::is_same_v<Value, bool>) {
      return !old;
    } else if constexpr (std::is_floating_point_v<Value>) {
      return static_cast<Value>(edge_real());
    } else {
      if (const pb::EnumDescriptor* names = field.enum_type(); names != nullptr && random_.chance(0.9))
        return names->value(static_cast<int>(random_.below(names->value_count())))->number();
      const uint64_t near = static_cast<uint64_t>(old) + random_.between(-4, 4);
      return static_cast<Value>(random_.chance(0.25) ? near : edge_integer());
    }
  }

  std::string changed(std::string old, const Field& field) {
    const auto plant = [&](auto number) {
      std::memcpy(&old[random_.below(old.size() / sizeof number) * sizeof number], &number, sizeof number);
      return old;
    };
    // Raw tensors hold shapes, indices and scales.
    if (field.type() == Field::TYPE_BYTES && old.size() % 4 == 0 && !old.empty() && random_.chance(0.9)) {
      if (old.size() % 8 == 0 && random_.chance(0.7))
        return random_.chance(0.9) ? plant(edge_integer()) : plant(edge_real());
      return random_.chance(0.5) ? plant(static_cast<int32_t>(edge_integer()))
                                 : plant(static_cast<float>(edge_real()));
    }
    const size_t size = old.size();
    old.resize(size + 8);
    old.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(old.data()), size, old.size()));
    return old;
  }

  Random& random_;
  pb::Message& message_;
  Places places_;
  const Places& donor_;
};

/// As much of the input as makes sense.
std::unique_ptr<pb::Message> parsed(const uint8_t* data, size_t size) {
  static const pb::Message* const prototype = pb::MessageFactory::generated_factory()->GetPrototype(
      pb::DescriptorPool::generated_pool()->FindMessageTypeByName(kInputMessage.name));
  std::unique_ptr<pb::Message> message(prototype->New());
  if (kInputMessage.has_text_form && size > 0 && starts_as_text(data[0])) {
    parse_text_message(text_of(data, size), *message);
  } else {
    std::ignore = message->ParseFromString(text_of(data, size));
  }
  return message;
}

size_t write_mutant(pb::Message& message, pb::Message& donor, uint8_t* out, size_t room, Random& random) {
  const Places given = places_in(donor);
  for (int steps = random.pick({1, 1, 1, 1, 2, 3}); steps > 0; --steps)
    Mutation(random, message, given).apply();
  std::string bytes;
  std::ignore = kInputMessage.has_text_form && random.chance(0.05)
                    ? pb::TextFormat::PrintToString(message, &bytes)
                    : message.SerializeToString(&bytes);
  return bytes.copy(reinterpret_cast<char*>(out), room);
}

}  // namespace
}  // namespace opsieve::harness

using namespace opsieve::harness;

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  opsieve::Random random(seed);
  if (random.chance(0.05)) return LLVMFuzzerMutate(data, size, room);
  return write_mutant(*parsed(data, size), *parsed(data, size), data, room, random);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                            size_t other_size, uint8_t* out, size_t room, unsigned seed) {
  opsieve::Random random(seed);
  return write_mutant(*parsed(data, size), *parsed(other, other_size), out, room, random);
}

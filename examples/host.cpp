// A host in C++ that has the talkers' envelopes already, say from its DSP.
//
//   host_cpp MODEL SAMPLES FS [STATE]
//
// SAMPLES holds int32 rows: the model's channels in 1/64 uV, then two envelopes. With STATE the
// engine adapts: it goes on from that file if there is one, and saves to it.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <edgeaad.h>

namespace {

constexpr uint32_t n_talkers = 2;
using Memory = std::vector<uint64_t>; // 8-byte aligned, as the library asks

void check(eaad_status status) {
    if (status != EAAD_OK) throw std::runtime_error(eaad_status_text(status));
}

class Decoder {
  public:
    Decoder(const std::string &model_path, uint32_t fs_hz, bool adapt) {
        if (eaad_version() / 100 != EAAD_VERSION / 100)
            throw std::runtime_error("this program was built for another libedgeaad");
        size_t size = std::filesystem::file_size(model_path);
        file_.resize(size / 8 + 1);
        std::ifstream(model_path, std::ios::binary).read((char *)file_.data(), size);
        check(eaad_model_read(&model_, file_.data(), size));
        if (eaad_branch_features(&model_.branch) != 1) check(EAAD_E_KIND); // music takes more
        if (adapt) eaad_model_add_self_taught(&model_);

        eaad_engine_config config{};
        config.model = &model_;
        config.fs_mhz = fs_hz * 1000;
        config.steering = eaad_steering_defaults(n_talkers);
        config.adapt = adapt;
        memory_.resize(eaad_engine_size(&config) / 8 + 1);
        check(eaad_engine_init(&engine_, memory_.data(), memory_.size() * 8, &config));
    }
    Decoder(const Decoder &) = delete; // the engine points into its own memory
    Decoder &operator=(const Decoder &) = delete;

    size_t n_channels() const { return model_.n_channels; }

    std::optional<eaad_decision> push(const int32_t *eeg, const int32_t *envelopes) {
        eaad_decision decision;
        if (!eaad_engine_process(engine_, eeg, envelopes, nullptr, 1, &decision)) return {};
        return decision;
    }

    void save(const std::string &path) const {
        eaad_model learned = model_;
        std::vector<int64_t> statistics(eaad_engine_statistics_length(engine_));
        eaad_engine_learned(engine_, &learned, statistics.data());
        std::string bytes(eaad_model_write(&learned, nullptr, 0), '\0');
        eaad_model_write(&learned, bytes.data(), bytes.size());
        if (!(std::ofstream(path + ".draft", std::ios::binary) << bytes << std::flush))
            throw std::runtime_error("cannot write " + path + ".draft");
        std::filesystem::rename(path + ".draft", path);
    }

  private:
    Memory file_, memory_;
    eaad_model model_; // points into file_
    eaad_engine *engine_;
};

} // namespace

int main(int argc, char **argv) try {
    if (argc != 4 && argc != 5)
        throw std::runtime_error("usage: host_cpp MODEL SAMPLES FS [STATE]");
    const char *state = argv[4];
    bool resume = state && std::filesystem::exists(state);
    Decoder decoder(resume ? state : argv[1], std::stoi(argv[3]), state != nullptr);

    std::ifstream samples(argv[2], std::ios::binary);
    if (!samples) throw std::runtime_error(std::string("cannot read ") + argv[2]);
    std::vector<int32_t> row(decoder.n_channels() + n_talkers);
    while (samples.read((char *)row.data(), row.size() * sizeof row[0]))
        if (auto d = decoder.push(&row[0], &row[decoder.n_channels()]))
            std::cout << d->t_ms << " ms: talker " << d->talker << ", p " << d->p_q16[0]
                      << "/65536, gains " << d->gains_mb[0] << ' ' << d->gains_mb[1] << " mB\n";
    if (state) decoder.save(state);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 2;
}

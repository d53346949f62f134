// segment FOLDER [THREADS]: segments each line of standard input, on threads that share one model.
#include <condition_variable>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <mutex>

#include "segmenter.hpp"

namespace {

constexpr long default_threads = 32;
constexpr long most_threads = 1024;

// Hands out the lines of standard input, and prints their answers in the same order.
class Requests {
  public:
    // False at the end. It waits while too many answers are held back behind a slow one.
    bool take(std::string &line, uint64_t &number) {
        const std::lock_guard reading(input_mutex_);
        if (!std::getline(std::cin, line)) {
            return false;
        }
        number = taken_++;
        std::unique_lock writing(output_mutex_);
        has_room_.wait(writing, [&] { return is_abandoned_ || number - printed_ < most_held; });
        return !is_abandoned_;
    }

    void answer(uint64_t number, std::string text) {
        const std::lock_guard writing(output_mutex_);
        held_.emplace(number, std::move(text));
        for (; !held_.empty() && held_.begin()->first == printed_; printed_++) {
            std::cout << held_.extract(held_.begin()).mapped() << std::endl;
        }
        has_room_.notify_one();
    }

    void abandon() {
        const std::lock_guard writing(output_mutex_);
        is_abandoned_ = true;
        has_room_.notify_one();
    }

  private:
    static constexpr uint64_t most_held = 256;

    std::mutex input_mutex_;
    uint64_t taken_ = 0;

    std::mutex output_mutex_;
    std::condition_variable has_room_;
    std::map<uint64_t, std::string> held_;
    uint64_t printed_ = 0;
    bool is_abandoned_ = false;
};

std::string format(const std::vector<Word> &words) {
    std::string text;
    for (const Word &word : words) {
        text.append(text.empty() ? "" : " ").append(word.text);
        text.append(word.kind.empty() ? "" : "/").append(word.kind);
    }
    return text;
}

void serve(const Model &model, Requests &requests) {
    try {
        Segmenter segmenter(model);
        std::string line;
        for (uint64_t number = 0; requests.take(line, number);) {
            requests.answer(number, format(segmenter.segment(line)));
        }
    } catch (...) {
        requests.abandon();
        throw;
    }
}

} // namespace

int main(int argc, char **argv) {
    const long threads = argc == 3 ? std::strtol(argv[2], nullptr, 10) : default_threads;
    if (argc < 2 || argc > 3 || threads < 1 || threads > most_threads) {
        std::cerr << "usage: segment FOLDER [THREADS] < TEXT\n";
        return 2;
    }
    // Otherwise a thread that reads would flush the stream that another is writing.
    std::cin.tie(nullptr);
    try {
        const Model model(std::string(argv[1]) + "/conf");
        Requests requests;
        std::vector<std::future<void>> workers(static_cast<size_t>(threads));
        for (std::future<void> &worker : workers) {
            worker = std::async(std::launch::async, serve, std::cref(model), std::ref(requests));
        }
        for (std::future<void> &worker : workers) {
            worker.get();
        }
    } catch (const std::exception &error) {
        std::cerr << "segment: " << error.what() << '\n';
        return 1;
    }
    return 0;
}

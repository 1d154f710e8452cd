# frozen_string_literal: true

require "digest"
require_relative "c_build"

# A leak fails a Criterion test only if the sanitizer aborts.
SANITIZER_OPTIONS = { "ASAN_OPTIONS" => "abort_on_error=1", "UBSAN_OPTIONS" => "print_stacktrace=1" }.freeze

desc "Run the C tests under ASan and UBSan (ONLY=word,word chooses files)"
task :core do
  tests = CBuild.chosen("spec/core/**/*_test.c")
  support = Dir["spec/core/**/*.c"].grep_v(/_test\.c\z/)
  build = CBuild.new("core", compiler: "gcc", sanitizers: "address,undefined")
  # Each choice of files gets its own program, so that two runs can go on at once.
  name = "tests-#{Digest::MD5.hexdigest(ENV.fetch("ONLY", ""))[0, 6]}"
  sh SANITIZER_OPTIONS, build.program(name, tests, support:, libraries: %w[-lcriterion]), "--timeout=120",
     verbose: false
end

desc "Run the stress programs under ThreadSanitizer (ONLY=word,word chooses files)"
task :tsan do
  build = CBuild.new("tsan", compiler: "clang", sanitizers: "thread", without: %w[reader perf])
  support = Dir["spec/core/support/fake_*.c"]
  CBuild.chosen("spec/stress/*_tsan.c").each do |source|
    program = build.program(File.basename(source, ".c"), [source], support:)
    sh({ "TSAN_OPTIONS" => "halt_on_error=1" }, "timeout", "120", program)
  end
end

desc "Run each fuzzer briefly (ONLY=word,word chooses files; RUNS=20000, SEED=1, FUZZ_S=4)"
task :fuzz do
  without = %w[engine/{drain,heapdump,hooks,live,portable,sampler} perf]
  build = CBuild.new("fuzz", compiler: "clang", sanitizers: "fuzzer,address,undefined", without:)
  support = Dir["spec/fuzz/*.c"].grep_v(/_fuzzer\.c\z/)
  CBuild.chosen("spec/fuzz/*_fuzzer.c").each do |source|
    name = File.basename(source, "_fuzzer.c")
    program = build.program(name, [source], support:)
    corpus = "#{program}-corpus"
    rm_rf corpus, verbose: false
    cp_r "spec/fuzz/corpus/#{name}", corpus, verbose: false
    limits = ["-runs=#{ENV.fetch("RUNS", 20_000)}", "-max_total_time=#{ENV.fetch("FUZZ_S", 4)}", "-timeout=20"]
    log = "#{program}.log"
    passed = system(program, *limits, "-seed=#{ENV.fetch("SEED", 1)}", "-artifact_prefix=#{program}-", corpus, err: log)
    abort File.readlines(log).last(80).join unless passed
    puts "#{name}: #{File.readlines(log).last}"
  end
end

# frozen_string_literal: true

# Takes the CPU time and peak memory of each way to read a profile in which one thing never repeats, at two sizes.
# Variables: COUNTS (3000000,30000000), SHAPES (all), READERS (all). It fails if one takes over 512 MB.
require_relative "support/reading"

module Bench
  class WideProfile
    SHAPES = %w[marks names labels stacks threads processes frees counters].freeze
    FORMATS = %w[text firefox html pprof speedscope callgrind collapsed msgpack].freeze
    READERS = {
      **FORMATS.to_h { [_1, "report --format #{_1} -o /dev/null FILE"] },
      "markers" => "report --markers FILE", "by-label" => "report --group-by label FILE",
      "window" => "report --from 1000 --to 1060 FILE", "label" => "report --label request=77 FILE",
      "annotate" => "annotate FILE", "diff" => "diff FILE FILE"
    }.freeze
    MOST_MB = 512

    def run
      puts Harness.machine
      @generator = Reading.build("wide_profile")
      peaks = Harness.list("SHAPES", SHAPES).flat_map { measure_shape(_1) }
      abort "Over #{MOST_MB} MB." if peaks.max > MOST_MB
    end

    private

    def measure_shape(shape)
      paths = Harness.list("COUNTS", %w[3000000 30000000]).map { generate(shape, _1) }
      puts "", "#{shape}: #{paths.map { "#{File.size(_1) / 1_000_000} MB" }.join(", ")}"
      Harness.list("READERS", READERS.keys).flat_map { measure(_1, paths) }
    ensure
      FileUtils.rm_f(paths) if paths
    end

    def generate(shape, count)
      path = File.join(Reading::DIRECTORY, "#{shape}-#{count}.msgpack")
      system(@generator, shape, count, out: path, exception: true)
      path
    end

    def measure(reader, paths)
      costs = paths.map { |path| Reading.cost(*READERS.fetch(reader).split.map { _1 == "FILE" ? path : _1 }) }
      puts reader.ljust(12) + costs.map { |_seconds, cpu, peak| format("%8.1f s %5d MB", cpu, peak) }.join
      costs.map(&:last)
    end
  end
end

$stdout.sync = true
Bench::WideProfile.new.run

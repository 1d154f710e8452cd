# frozen_string_literal: true

# Times the reports, and takes their peak memory, on a long recording of a large program. The profiles stay in
# tmp/bench. Variables: SAMPLES (1000000,10000000), STACKS (200000), MODE (wall), FORMATS (text,firefox,why).
# `why` reads a recording of a service, with a request for every ten samples; MODE=service gives that to all.
require_relative "support/reading"

module Bench
  class LargeProfile
    DIRECTORY = Reading::DIRECTORY
    ROW = "%-12s %10s %10s %10s %12s"

    def run
      puts Harness.machine
      @generator = Reading.build("large_profile")
      Harness.list("SAMPLES", %w[1000000 10000000]).each do |samples|
        Harness.list("FORMATS", %w[text firefox why]).group_by { mode_for(_1) }.each do |mode, names|
          path = generate(Integer(samples), mode)
          puts format(ROW, "format", "seconds", "CPU", "peak MB", "output MB")
          names.each { _1 == "why" ? why(path) : report(path, _1) }
        end
      end
    end

    private

    def mode_for(name) = ENV.fetch("MODE", name == "why" ? "service" : "wall")

    def generate(samples, mode)
      stacks = [Integer(ENV.fetch("STACKS", 200_000)), samples].min
      path = File.join(DIRECTORY, "#{mode == "service" ? mode : "large"}-#{samples}.msgpack")
      system(@generator, samples.to_s, stacks.to_s, mode, out: path, exception: true)
      puts "", format("%s, %d samples, %d stacks: %.2f bytes a sample", mode, samples, stacks,
                      File.size(path).fdiv(samples))
      path
    end

    def why(path) = puts(format(ROW, "why", *Reading.cost("why", path).map { _1.round(2) }, ""))

    def report(path, name)
      output = File.join(DIRECTORY, "report.#{name}")
      figures = [*Reading.cost("report", "--format", name, "-o", output, path), File.size(output) / 1_048_576.0]
      puts format(ROW, name, *figures.map { _1.round(2) })
      File.delete(output)
    end
  end
end

Bench::LargeProfile.new.run

# frozen_string_literal: true

# The application's own measure of its slow parts, to hold a profile against.
module Stopwatch
  SECONDS = Hash.new(0.0)
  LOCK = Mutex.new

  def self.measure(part)
    started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
  ensure
    took = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
    LOCK.synchronize { SECONDS[part] += took }
  end

  def self.save = File.write(File.join(Shop::STORAGE, "times-#{Process.pid}.json"), JSON.generate(SECONDS))
end

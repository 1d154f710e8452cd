# frozen_string_literal: true

require "fileutils"
require "tmpdir"

module Bench
  # One face for every profiler. #stacks turns what #stop gave into [frame names, microseconds] pairs.
  # A profiler that only counts samples is taken to mean one interval by each.
  module Profilers
    Profiler = Struct.new(:mode, :interval_ms) do
      def interval_us = (interval_ms * 1000).round
    end

    class Control < Profiler
      def self.feature = nil
      def start = nil
      def stop = nil
    end

    # The kernel's share: the timer that pf2c uses at this interval, on one thread.
    class EmptyHandler < Profiler
      SOURCE = File.join(__dir__, "floor.c")

      def self.feature
        library = File.expand_path("../../tmp/bench-#{RUBY_VERSION}/floor.so", __dir__)
        return library if File.exist?(library) && File.mtime(library) > File.mtime(SOURCE)

        FileUtils.mkdir_p(File.dirname(library))
        headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
        system("cc", "-O2", "-shared", "-fPIC", *headers, SOURCE, "-o", library, exception: true)
        library
      end

      def start = Floor.start_timer(Thread.current.native_thread_id, interval_ms < 4, (interval_ms * 987_310).round)
      def stop = Floor.stop_timers
    end

    class EmptyHook < EmptyHandler
      def start = Floor.start_hook
      def stop = Floor.stop_hook
    end

    class Own < Profiler
      def self.feature = File.expand_path("../../lib/pf2c", __dir__)
      def start = Pf2c.start(time_mode: mode, interval_ms:, **options)
      def options = {}
      def stop = Pf2c.stop

      def stacks(profile)
        require "stringio"
        collapsed = StringIO.new.tap { profile.write(_1, format: :collapsed) }.string
        collapsed.scan(/^(.*) (\d+)$/).map { |frames, weight| [frames.split(";"), Integer(weight)] }
      end
    end

    class OwnWithoutNative < Own
      def options = { native: false }
    end

    # It flushes several times within a round.
    class OwnToFile < Own
      def options = { out: @out ||= File.join(Dir.tmpdir, "pf2c-bench-#{Process.pid}.msgpack"), flush_s: 0.02 }
      def stop = super.tap { File.delete(@out) }
    end

    class OwnAllocations < Own
      def options = { allocations: true }
    end

    class OwnRetained < Own
      def options = { retained: true }
    end

    class StackprofGem < Profiler
      def self.feature = "stackprof"
      def start = StackProf.start(mode:, interval: interval_us, raw: true)
      def stop = StackProf.stop && StackProf.results

      def stacks(results)
        raw = results.fetch(:raw, []).dup
        Enumerator.produce do
          frames = raw.shift(raw.shift || raise(StopIteration))
          [frames.map { results[:frames].dig(_1, :name) }, raw.shift * interval_us]
        end.to_a
      end
    end

    class StackprofObjects < StackprofGem
      def start = StackProf.start(mode: :object, interval: 1000, raw: true)
    end

    # It has no CPU mode, so its running samples stand in for one.
    class VernierGem < Profiler
      RUNNING = 0

      def self.feature = "vernier"
      def start = Vernier.start_profile(mode: :wall, interval: interval_us)
      def stop = Vernier.stop_profile

      def stacks(result)
        result.threads.values.flat_map do |thread|
          thread[:samples].zip(thread[:weights], thread[:sample_categories]).filter_map do |stack, count, state|
            [result.stack(stack).frames.map(&:label), count * interval_us] if mode == :wall || state == RUNNING
          end
        end
      end
    end

    class VernierObjects < VernierGem
      def start = Vernier.start_profile(mode: :wall, interval: interval_us, allocation_interval: 1000)
    end

    class Pf2Gem < Profiler
      def self.feature = "pf2"
      def start = Pf2.start(time_mode: mode, interval_ms: interval_ms.ceil)
      def stop = Pf2.stop

      def stacks(profile)
        names = profile[:locations].map { profile[:functions][_1[:function_index]][:name] }
        profile[:samples].map { [names.values_at(*_1[:stack]), _1.fetch(:count, 1) * interval_ms.ceil * 1000] }
      end
    end

    class RperfGem < Profiler
      def self.feature = "rperf"
      def start = Rperf.start(mode:, frequency: (1000 / interval_ms).round)
      def stop = Rperf.stop
      def stacks(data) = data[:aggregated_samples].map { |frames, nanoseconds| [frames.map(&:last), nanoseconds / 1e3] }
    end

    PEERS = { "stackprof" => StackprofGem, "vernier" => VernierGem, "pf2" => Pf2Gem, "rperf" => RperfGem }.freeze
    ALL = { "control" => Control, "pf2c" => Own, "pf2c-no-native" => OwnWithoutNative, "pf2c-to-file" => OwnToFile,
            "pf2c-allocations" => OwnAllocations, "pf2c-retained" => OwnRetained, "empty-handler" => EmptyHandler,
            "empty-hook" => EmptyHook, "stackprof-objects" => StackprofObjects, "vernier-objects" => VernierObjects,
            **PEERS }.freeze

    def self.load(name, mode, interval_ms)
      profiler = ALL.fetch(name)
      require profiler.feature if profiler.feature
      profiler.new(mode.to_sym, Float(interval_ms))
    end
  end
end

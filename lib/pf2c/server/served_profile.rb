# frozen_string_literal: true

require "webrick"

require_relative "../viewer/viewer"

module Pf2c
  class Server < WEBrick::HTTPServer
    # The profile that is served. Requests come on many threads, and a model must not grow while it is read.
    class ServedProfile
      # The part to show of a profile that was read once. A Follower takes its place for one that grows.
      class Saved
        attr_reader :selection

        def initialize(selection)
          @selection = selection
        end

        def catch_up = 0
      end

      def initialize(origin, base: nil, source: true)
        @origin = origin
        @progress = origin.is_a?(Saved) ? "saved" : "running"
        @base = base
        @source = source
        @lock = Mutex.new
        @version = 0
        @cache = {}
        @costs = {}
      end

      def status
        lock_if_live do
          catch_up
          { progress: @progress, signal: @signal, version: @version, compared: !@base.nil?, costMs: @costs.values.sum }
        end
      end

      # `signal` is the name of the one that ended the command, if any did.
      def end_recording(signal)
        @lock.synchronize do
          catch_up
          @signal = signal
          @progress = "ended"
        end
      end

      def data = cached(:data) { export(selection, "viewer") }

      # Nil if the profile has grown since that version, whose ids these would not fit.
      def answers(version)
        @lock.synchronize { @cache[:answers] ||= timed(:answers) { Viewer.answers(selection) } if version == @version }
      end

      def base_data
        base = @base
        base && cached(:base) { export(base, "viewer-base") }
      end

      def diff
        base = @base
        base && cached(:diff) { Viewer.diff(base, selection) }
      end

      # Gives "found" and the text of a source file, or the reason that it is not shown and no text.
      def source(file)
        return ["withheld", ""] unless @source

        buffer = Formats::Buffer.new
        status = lock_if_live { Native.write_viewer_source(@origin.selection, file, buffer) }
        [status, buffer.bytes]
      end

      def write_firefox(io)
        @lock.synchronize do
          catch_up
          @origin.selection.export("firefox", io, { source: @source })
        end
      end

      private

      def catch_up
        version = @origin.catch_up
        @cache = @cache.slice(:base) if version != @version
        @version = version
      end

      def selection
        base = @base
        base ? Viewer.share_metric(@origin.selection, base) : @origin.selection
      end

      # A saved profile never grows, so its status and its source need not wait for the answers, which take seconds.
      def lock_if_live(&) = @origin.is_a?(Saved) ? yield : @lock.synchronize(&)

      def cached(name, &work) = @cache[name] || @lock.synchronize { @cache[name] ||= timed(name, &work) }

      # The page paces itself by the CPU time, which a stall does not lengthen.
      def timed(name)
        began = cpu_ms
        yield.tap { @costs[name] = cpu_ms - began }
      end

      def cpu_ms = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :millisecond)

      def export(selection, format)
        buffer = Formats::Buffer.new
        selection.export(format, buffer, { source: false })
        buffer.bytes
      end
    end
  end
end

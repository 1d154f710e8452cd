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
      end

      def status
        @lock.synchronize do
          catch_up
          { progress: @progress, version: @version, compared: !@base.nil? }
        end
      end

      def end_recording
        @lock.synchronize do
          catch_up
          @progress = "ended"
        end
      end

      def data = cached(:data) { export(@origin.selection, "viewer") }

      def base_data
        base = @base
        base && cached(:base) { export(base, "viewer-base") }
      end

      def diff
        base = @base
        base && cached(:diff) { Viewer.diff(base, @origin.selection) }
      end

      # Gives "found" and the text of a source file, or the reason that it is not shown and no text.
      def source(file)
        return ["withheld", ""] unless @source

        buffer = Formats::Buffer.new
        status = @lock.synchronize { Native.write_viewer_source(@origin.selection, file, buffer) }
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

      def cached(name) = @lock.synchronize { @cache[name] ||= yield }

      def export(selection, format)
        buffer = Formats::Buffer.new
        selection.export(format, buffer, { source: false })
        buffer.bytes
      end
    end
  end
end

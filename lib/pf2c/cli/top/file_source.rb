# frozen_string_literal: true

require_relative "rotation"
require_relative "scene"
require_relative "tail"
require_relative "writers"

module Pf2c
  module CLI
    class Top < Command
      # Follows a profile, or the directory of a rotating recording. ProcessSource has the same methods.
      class FileSource
        # The microseconds that are kept before the window, which may lag, and whose counters need an earlier reading.
        MARGIN = 5_000_000

        attr_reader :scene

        # `window` is in microseconds.
        def initialize(path, window)
          @path = path
          @name = Output.printable(File.basename(path))
          @window = window
          @rotation = (Rotation.new(path) if File.directory?(path))
          @tail = Tail.new(window + MARGIN)
          @is_over = false
        end

        # Yields the share that has been read.
        def open(&block)
          return read_once(&block) unless @rotation || File.file?(@path)

          # The first reading of a directory tells where its window lies.
          2.times { catch_up(&block) }
          return read_once(&block) if @tail.model.processes.empty? && !just_begun?

          @grew_at = [latest_s || Float::INFINITY, Time.now.to_f].min
          look(&block)
        end

        # While `hold` is set, the scene and its model stay as they are.
        def poll(hold: false)
          return if hold || !@grew_at

          if catch_up.positive?
            @grew_at = Time.now.to_f
            @whole = nil
          end
          look
        end

        def over? = @is_over

        # A file can be looked at for as long as one likes.
        def gone? = false

        def suspend = yield

        def close = nil

        private

        # What cannot grow, such as a pipe or a file of pf2's. The loader also says what is wrong with anything else.
        def read_once(&)
          @is_over = true
          @scene = whole_scene(Loader.load([@path], &))
        end

        def just_begun? = @tail.empty? && Time.now - File.mtime(@path) < Writers::STALE_S

        def latest_s = (@tail.model.span[1] / 1e6 unless @tail.model.processes.empty?)

        def catch_up(&) = @tail.catch_up(@rotation&.files(latest_s, (@window + MARGIN) / 1e6) || [@path], &)

        def look(&)
          quiet_s = Time.now.to_f - (@grew_at || 0)
          writers = Writers.new(@tail.model, quiet_s)
          @is_over = writers.over? && (writers.cut_short? || !between_files?(writers, quiet_s))
          @is_over ||= latest_s.nil? && quiet_s > Writers::GIVEN_UP_S
          @scene = writers.over? && over? && !writers.cut_short? ? finished_scene(writers, &) : recent_scene(writers)
        end

        # The last chunk of a period looks like the last of all, until the next file has one.
        def between_files?(writers, quiet_s)
          rotation = @rotation or return false
          quiet_s < (rotation.turns_at?(latest_s || 0.0) ? Writers::GIVEN_UP_S : Writers::DEAD_S) && writers.may_run?
        end

        def finished_scene(writers, &)
          whole_scene(@whole ||= @tail.whole? && !@rotation ? @tail.model : Loader.load([@path], &), writers.alerts)
        end

        def whole_scene(model, alerts = []) = Scene.whole(model, name: @name, alerts: alerts + model.warnings)

        def recent_scene(writers)
          model = @tail.model
          @tail.shorten
          Scene.recent(model, @window, name: @name, alerts: writers.alerts + model.warnings, is_live: !over?)
        end
      end
    end
  end
end

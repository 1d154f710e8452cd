# frozen_string_literal: true

module Pf2c
  module CLI
    class Record
      # Appends a session's chunks to the files of a rotating recording. Each generation of chunks has a file, so that
      # every file can be read alone.
      class SeriesWriter
        # A stalled process gives its chunks some generations late, but within the deadline of its connection.
        KEPT_FILES = 256

        def initialize(series, period_s)
          @series = series
          @period_s = period_s
          @generation = 0
          @period = period_now
          @files = { 0 => Native::SeriesFile.new(@period, 0) }
        end

        # Until the present period ends. The clock may also have been set back.
        def seconds_left = period_now == @period ? [@period + @period_s - Time.now.to_f, 0.0].max : 0.0

        # Yields whether the read that the block makes must be the last for its file.
        def turn
          period = period_now
          file = @files.fetch(@generation)
          ends_file = period != @period || file.state(spool) != :has_room
          yield ends_file
          return unless ends_file

          @files[@generation += 1] = Native::SeriesFile.new(period, period == @period ? file.part : 0)
          @files.delete(@generation - KEPT_FILES)
          @period = period
        end

        # Chunks cannot be read without the start of their file, so they go with one that has been deleted.
        def write(batch)
          file = @files[batch.generation]
          file.append(spool, batch.chunks) if file && file.state(spool) != :gone
        end

        def close = @spool&.close

        private

        def period_now = Time.now.to_i / @period_s * @period_s

        # Opening it makes a file, which a process that cannot be reached must not leave behind.
        def spool = @spool ||= @series.open_spool(nil, :leads)
      end
    end
  end
end

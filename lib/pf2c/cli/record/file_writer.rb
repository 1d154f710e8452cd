# frozen_string_literal: true

module Pf2c
  module CLI
    class Record
      # Appends a session's chunks to one file. SeriesWriter has the same methods.
      class FileWriter
        def initialize(claim)
          @claim = claim
          @gzip = Output.new(claim.path).gzip?
          require "zlib" if @gzip
        end

        def seconds_left = Float::INFINITY

        def turn = yield(false)

        def write(batch) = @claim.append(@gzip ? Zlib.gzip(batch.chunks) : batch.chunks)

        def close = nil
      end
    end
  end
end

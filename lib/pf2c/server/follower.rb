# frozen_string_literal: true

require "webrick"

require_relative "../boot/engine"
require_relative "../input/loader"

module Pf2c
  class Server < WEBrick::HTTPServer
    # Reads a profile file while a program writes it. It only ever reads, and only when it is asked to.
    class Follower
      def initialize(path)
        @path = path
        @version = 0
        start_afresh
      end

      def selection = Native::Selection.new(@model).add_delays_if_quick

      # Takes in what is new, and gives a number that changes whenever there was something.
      def catch_up
        File.open(@path, "rb") do |file|
          start_afresh if replaced?(file.stat)
          @inode = file.stat.ino
          read_up_to(file, file.size)
        end
        @version
      rescue Errno::ENOENT
        @version
      end

      private

      def replaced?(stat) = @offset.positive? && (stat.ino != @inode || stat.size < @offset)

      def start_afresh
        @model = Native::Model.new
        @input = @model.open(@path)
        @offset = 0
        @version += 1
      end

      def read_up_to(file, size)
        file.seek(@offset)
        while @offset < size && (piece = file.read(Loader::PIECE_BYTES))
          @model.feed(@input, piece)
          @offset += piece.bytesize
          @version += 1
        end
      end
    end
  end
end

# frozen_string_literal: true

require_relative "../../input/loader"

module Pf2c
  module CLI
    class Top < Command
      # Reads files while they grow, each byte once, into one model.
      class Tail
        # How far a file has been read.
        class Place
          attr_reader :input, :inode
          attr_accessor :offset

          def initialize(input, inode)
            @input = input
            @inode = inode
            @offset = 0
          end
        end

        attr_reader :model

        def initialize
          @model = Native::Model.new
          @places = {}
          @is_whole = true
        end

        # Whether the model has all that its files hold.
        def whole? = @is_whole

        def empty? = @places.each_value.all? { _1.offset.zero? }

        # Takes in what is new, and gives the number of bytes. A file that is no longer among `paths`, or has been
        # replaced, leaves the model. Yields the share of a file that is done.
        def catch_up(paths, &block)
          start_afresh if @places.any? { |path, place| !paths.include?(path) || replaced?(path, place) }
          paths.sum { |path| read(path, &block) }
        end

        def forget(before)
          @is_whole = false
          model.forget(before)
        end

        private

        def start_afresh
          model.clear
          @places.clear
          @is_whole = true
        end

        def replaced?(path, place)
          stat = File.stat(path)
          stat.ino != place.inode || stat.size < place.offset
        rescue Errno::ENOENT
          false
        end

        def read(path, &block)
          File.open(path, "rb") do |file|
            feed(file, @places[path] ||= Place.new(model.open(path), file.stat.ino), &block)
          end
        rescue Errno::ENOENT
          0 # a rotating recording has deleted it
        rescue SystemCallError => e
          raise Error, "cannot read #{Output.printable(path)}: #{Output.reason(e)}"
        end

        def feed(file, place)
          start = file.pos = place.offset
          size = file.size
          piece = "".b
          while place.offset < size && file.read([size - place.offset, Loader::PIECE_BYTES].min, piece)
            model.feed(place.input, piece)
            place.offset += piece.bytesize
            yield place.offset.fdiv(size) if block_given?
          end
          place.offset - start
        end
      end
    end
  end
end

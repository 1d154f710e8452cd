# frozen_string_literal: true

module Pf2c
  module CLI
    # An earlier profile, put aside as NAME.old. The file that had that name is held open, since a command that records
    # nothing must cost the user neither of them.
    class Previous
      def initialize(path)
        @path = path
        @aside = "#{path}.old"
        @older = File.new(@aside, "rb") if File.file?(@aside) && File.readable?(@aside)
        File.rename(@path, @aside)
      end

      def restore
        return unless File.exist?(@aside)

        File.rename(@aside, @path)
        @older&.then { copy_back(_1) }
      end

      def close = @older&.close

      private

      def copy_back(older)
        File.open(@aside, "wb", older.stat.mode) { |copy| Native.surviving_size_limit { IO.copy_stream(older, copy) } }
        File.utime(older.atime, older.mtime, @aside)
      rescue SystemCallError
        File.unlink(@aside) if File.file?(@aside) # a part of it would pass for the whole
      end
    end
  end
end

# frozen_string_literal: true

require_relative "../recording/destination"
require_relative "previous"

module Pf2c
  module CLI
    # A command's hold on the file that it records into. If another recording has that name, it takes a free one.
    class Claim
      # The name that the user knows the result by, and where that goes.
      attr_reader :name, :destination

      def initialize(name, destination)
        @name = @wanted = name
        @destination = @first = destination
        @number = 1
        move_on until take
      rescue SystemCallError => e
        raise Error, "cannot keep the previous #{@name} as #{@name}.old: #{Output.reason(e)}"
      end

      # The MessagePack file that grows.
      attr_reader :path

      def warning
        "another process is still recording into #{@wanted}, so this command's profile is #{name}" if name != @wanted
      end

      def append(chunks) = @spool.append(chunks)

      # Whether a process that outlived the command, such as a daemon, goes on recording.
      def still_recording? = @spool.open_elsewhere?

      # If the program has deleted or replaced the file, as a clean task does, this copies it from its descriptor.
      def recover
        file = IO.for_fd(@spool.descriptor, autoclose: false)
        return if File.identical?(file, path)

        lost = @spool
        restore_directory
        move_on if File.exist?(path)
        move_on until take
        File.open(path, "ab") { IO.copy_stream(file, _1, nil, 0) }
        lost.close
      end

      # Leaves the directory as it was. The path may be a link of the user's.
      def abandon
        File.unlink(File.realpath(path)) if File.exist?(path)
        @previous&.restore
        release
      end

      def release
        @previous&.close
        @spool.close
      end

      private

      # Gives the path, or nil if it is in use. Only its holder renames a file, so two commands never both do.
      def take
        @spool = destination.open_spool(destination.shared_spool_path, :leads)
        @path = @spool.path.to_s
        return @spool.close unless @spool.claim

        is_put_aside = put_aside(destination.path.to_s) if destination.regular_file?
        return @spool.close || take if is_put_aside && destination.spool?

        File.truncate(path, 0)
        path
      end

      def restore_directory
        require "fileutils"
        FileUtils.mkdir_p(File.dirname(destination.path.to_s)) if destination.regular_file?
      end

      def put_aside(file) = (@previous = Previous.new(File.realpath(file)) if File.size?(file))

      # profile.msgpack gives profile-2.msgpack, and so on to the first name that no file has.
      def move_on
        @previous = @previous&.close
        begin
          @name = @wanted.b.sub(%r{(?<=[^/])(?=\.[^/]*\z)|\z}, "-#{@number += 1}").force_encoding(@wanted.encoding)
        end while File.exist?(@name) # rubocop:disable Lint/Loop
        @destination = Destination.new(@name, @first.format, :msgpack)
      end
    end
  end
end

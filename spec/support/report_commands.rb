# frozen_string_literal: true

require "pf2c/cli/cli"
require "stringio"

# Runs the commands that read profiles: in this process, or as a program.
module ReportCommands
  EXECUTABLE = [RbConfig.ruby, "--disable-gems", File.expand_path("../../exe/pf2c", __dir__)].freeze
  Result = Struct.new(:status, :out, :err)

  def run_command(*argv, out: StringIO.new(+""))
    err = StringIO.new(+"")
    status = Pf2c.const_get(:CLI).run(argv, out:, err:)
    Result.new(status, out.string.dup.force_encoding("UTF-8"), err.string.dup.force_encoding("UTF-8"))
  end

  # Standard output, with single spaces.
  def shown_by(*argv)
    result = run_command(*argv)
    expect(result).to have_attributes(status: 0, err: "")
    result.out.squeeze(" ").gsub(/^ /, "")
  end

  def refuse_with(status, message) = have_attributes(status:, out: "", err: /\Apf2c: .*#{Regexp.escape(message)}.*\n\z/)
end

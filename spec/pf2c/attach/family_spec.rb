# frozen_string_literal: true

require "pf2c/attach/family"

RSpec.describe "a process's family", :once, :programs do
  family = Pf2c.const_get(:Attach)::Family
  tables = { "ps" => -> { family::PsTable.new } }
  tables["/proc"] = -> { family::ProcTable } if family::ProcTable.available?

  tables.each do |name, table|
    it "has later descendants and orphans, and no strangers, by #{name}" do
      skip "there is no ps" if name == "ps" && !system("ps", "-A", "-o", "pid=", %i[out err] => File::NULL)
      script = "read line; sh -c 'sleep 60 & echo $$ $!; wait'; :"
      IO.popen(["sh", "-c", script], "r+", pgroup: true) do |shell|
        found = family.new(shell.pid, table.call)
        expect(found.look).to eq [shell.pid]
        shell.puts
        descendants = shell.gets.split.map(&:to_i)
        expect(found.look).to eq [shell.pid, *descendants]

        Process.kill(:KILL, shell.pid)
        eventually { found.look && !found.running?(shell.pid) }
        expect(found.look).to include(*descendants)
      ensure
        Process.kill(:KILL, -shell.pid)
      end
    end
  end
end

const path = require('path');
const vscode = require('vscode');

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugConfigurationProvider('lockstep', {
      // Without a launch.json, the configuration is empty.
      resolveDebugConfiguration: (_, configuration) => configuration.type ? configuration :
        { type: 'lockstep', request: 'launch', name: 'Debug this shader', program: '${file}', args: ['--auto'], stopOnEntry: true },
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory('lockstep', {
      createDebugAdapterDescriptor({ configuration, workspaceFolder }) {
        const command = vscode.workspace.getConfiguration('lockstep').get('path');
        const cwd = workspaceFolder?.uri.fsPath;
        if (!configuration.capture) {
          return new vscode.DebugAdapterExecutable(command, ['dap'], { cwd });
        }
        // The script has the dispatch's flags, and looks for the command on PATH.
        const PATH = path.isAbsolute(command) ? path.dirname(command) + path.delimiter + process.env.PATH : process.env.PATH;
        return new vscode.DebugAdapterExecutable('sh', [path.join(configuration.capture, 'check.sh'), 'dap'], { cwd, env: { PATH } });
      },
    }),
  );
};

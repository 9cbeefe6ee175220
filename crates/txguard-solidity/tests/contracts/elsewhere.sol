// State and code that are in another contract, or left to an heir.
pragma solidity ^0.8.20;

interface Token {
    function balanceOf(address) external view returns (uint);
    function transferFrom(address, address, uint) external returns (bool);
    function mint(address, uint) external;
    function burn(address, uint) external;
}
interface Hooked { function send(address, uint, bytes calldata) external; }
interface Callee { function run() external; }

contract BooksElsewhere {
    Token shares;
    function withdraw() external {
        uint due = shares.balanceOf(msg.sender);
        msg.sender.call{value: due}(""); //~ same-function withdraw
        shares.burn(msg.sender, due);
    }
}

contract BooksElsewhereFirst {
    Token shares;
    function withdraw() external {
        uint due = shares.balanceOf(msg.sender);
        shares.burn(msg.sender, due);
        msg.sender.call{value: due}("");
    }
    function convert() external {
        uint due = shares.balanceOf(msg.sender);
        shares.transferFrom(msg.sender, address(0), due);
        shares.mint(msg.sender, due / 2);
    }
}

abstract contract Lending {
    Token token;
    function lend() external {
        uint before = token.balanceOf(address(this));
        Callee(msg.sender).run(); //~ balance deposit
        require(token.balanceOf(address(this)) >= before);
    }
}
contract CreditElsewhere is Lending {
    Token shares;
    function deposit(uint amount) external {
        token.transferFrom(msg.sender, address(this), amount);
        shares.mint(msg.sender, amount);
    }
}

contract DelegatedDeposit {
    Token token;
    address constant COLLECTOR = address(7);
    mapping(address => uint) owed;
    function deposit(uint amount) external {
        owed[msg.sender] += amount;
        COLLECTOR.delegatecall(abi.encode(amount));
    }
    function lend() external {
        uint before = token.balanceOf(address(this));
        Callee(msg.sender).run(); //~ balance deposit
        require(token.balanceOf(address(this)) >= before);
    }
}

contract FundsElsewhere {
    Token token;
    address treasury;
    mapping(address => uint) owed;
    function collect(Callee source) external {
        uint before = token.balanceOf(treasury);
        source.run(); //~ balance collect
        owed[msg.sender] += token.balanceOf(treasury) - before;
    }
    function swapFor(address to, Callee pool, uint least) external {
        uint before = token.balanceOf(to);
        pool.run();
        require(token.balanceOf(to) - before >= least);
    }
}

abstract contract LeftToAnHeir {
    mapping(address => uint) owed;
    function pay(address to, uint amount) internal virtual;
    function note(uint amount) internal virtual;
    function withdraw() external {
        pay(msg.sender, owed[msg.sender]); //~ same-function withdraw
        owed[msg.sender] = 0;
    }
    function forgive() external { note(owed[msg.sender]); owed[msg.sender] = 0; }
}

contract SendsWithHooks {
    Hooked token;
    mapping(uint => address) payee;
    mapping(uint => uint) owed;
    function open(uint id) external payable { payee[id] = msg.sender; owed[id] += msg.value; }
    function withdraw(uint id) external {
        token.send(payee[id], owed[id], ""); //~ same-function withdraw
        owed[id] -= owed[id];
    }
}

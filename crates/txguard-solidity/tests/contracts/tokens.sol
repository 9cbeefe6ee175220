// Token hooks, balances and views.
pragma solidity ^0.8.20;

interface Token {
    function balanceOf(address) external view returns (uint);
    function transfer(address, uint) external returns (bool);
    function transferFrom(address, address, uint) external returns (bool);
}
interface Borrower { function onLoan() external; }

library Safe {
    function push(Token token, address to, uint amount) internal {
        (bool done, ) = address(token).call(abi.encodeWithSelector(token.transfer.selector, to, amount));
        require(done);
    }
}

contract Hooked {
    using Safe for Token;
    Token immutable token;
    mapping(address => uint) staked;
    function stake(uint amount) external {
        token.transferFrom(msg.sender, address(this), amount);
        staked[msg.sender] += amount;
    }
    function leave() external {
        token.push(msg.sender, staked[msg.sender]); //~ same-function leave
        staked[msg.sender] = 0;
    }
}

contract Lender {
    Token token;
    mapping(address => uint) staked;
    function stake(uint amount) external {
        staked[msg.sender] += amount;
        token.transferFrom(msg.sender, address(this), amount);
    }
    function lend(Borrower borrower, uint amount) external {
        uint before = token.balanceOf(address(this));
        token.transfer(address(borrower), amount);
        borrower.onLoan(); //~ balance stake
        require(token.balanceOf(address(this)) >= before);
    }
}

contract EtherLender {
    mapping(address => uint) owed;
    function deposit() external payable { owed[msg.sender] += msg.value; }
    function lend(uint amount) external {
        uint before = address(this).balance;
        msg.sender.call{value: amount}(""); //~ balance deposit
        require(address(this).balance >= before);
    }
}

contract Shares {
    Token token;
    uint supply;
    function enter(uint amount) external {
        supply += amount * supply / token.balanceOf(address(this));
        token.transferFrom(msg.sender, address(this), amount); //~ early-credit enter
    }
}

contract Pool {
    uint supply;
    bool busy;
    modifier alone() { require(!busy); busy = true; _; busy = false; }
    function rate() external view returns (uint) { return address(this).balance * 1e18 / supply; }
    function exit(uint shares) external alone {
        msg.sender.call{value: shares * address(this).balance / supply}(""); //~ read-only rate
        supply -= shares;
    }
}

contract PoolWithGuardedView {
    uint supply;
    bool busy;
    modifier alone() { require(!busy); busy = true; _; busy = false; }
    function rate() external view returns (uint) { require(!busy); return address(this).balance * 1e18 / supply; }
    function exit(uint shares) external alone {
        msg.sender.call{value: shares * address(this).balance / supply}("");
        supply -= shares;
    }
}

contract Vault {
    mapping(address => uint) public held;
    bool busy;
    function leave() external {
        require(!busy); busy = true;
        msg.sender.call{value: held[msg.sender]}(""); //~ read-only held
        held[msg.sender] = 0; busy = false;
    }
}
contract Bank {
    Vault vault;
    mapping(address => uint) lent;
    function borrow() external { lent[msg.sender] = vault.held(msg.sender); }
}

interface Collection { function safeTransferFrom(address, address, uint) external; }
contract Pawnshop {
    Collection items;
    mapping(address => uint) pledged;
    mapping(address => uint) lent;
    function borrow() external { lent[msg.sender] = pledged[msg.sender]; }
    function redeem(uint id) external {
        items.safeTransferFrom(address(this), msg.sender, id); //~ cross-function borrow
        pledged[msg.sender] -= 1;
    }
    function pledge(uint id) external {
        items.safeTransferFrom(msg.sender, address(this), id);
        pledged[msg.sender] += 1;
    }
}
